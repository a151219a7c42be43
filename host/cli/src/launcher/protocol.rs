//! What the daemon and its launcher say to each other.
//!
//! A request is one packet with a [`Program`] as JSON, and four descriptors: a socket for that program alone, and its
//! stdin, stdout and stderr. On that socket, the byte 0 asks for SIGTERM and 1 for SIGKILL, and hanging up ends the program. The launcher
//! writes two [`Reply`]s to it.

use std::{io, os::fd::OwnedFd};

use serde::{Deserialize, Serialize};
use tokio::net::UnixStream;

/// All that can be asked for.
#[derive(Serialize, Deserialize)]
pub(crate) enum Program {
    Compiler { argument: String },
    PrivateRedis,
}

/// Four bytes. The first is 0, or the number of the error that kept the program from starting. The second is its
/// wait status.
pub(super) type Reply = i32;

pub(super) const DESCRIPTORS: usize = 4;

pub(super) fn watched(socket: OwnedFd) -> io::Result<UnixStream> {
    let socket = std::os::unix::net::UnixStream::from(socket);
    socket.set_nonblocking(true)?;
    UnixStream::from_std(socket)
}
