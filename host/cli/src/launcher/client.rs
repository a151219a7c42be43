//! Asks the launcher for programs.

use std::{
    io::{self, IoSlice},
    mem::MaybeUninit,
    os::{
        fd::{AsFd, OwnedFd},
        unix::process::{CommandExt, ExitStatusExt},
    },
    path::Path,
    process::{Command, ExitStatus, Stdio},
    sync::Arc,
};

use async_trait::async_trait;
use jobcell_sandbox::RunCompiler;
use parking_lot::Mutex;
use rustix::net::{
    AddressFamily, SendAncillaryBuffer, SendAncillaryMessage, SendFlags, SocketFlags, SocketType,
};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::UnixStream,
};

use super::protocol::{DESCRIPTORS, Program, Reply, watched};

/// This path stays the running version when an upgrade replaces the file.
pub(super) const THIS_PROGRAM: &str = "/proc/self/exe";

/// The launcher is started at the first request, unless it has been before. It exits with this process.
#[derive(Debug, Clone, Default)]
pub(crate) struct Launcher(Arc<Mutex<Option<Arc<OwnedFd>>>>);

/// A program that the launcher has started. Dropping this ends it.
pub(crate) struct Child {
    socket: UnixStream,
    status: Option<ExitStatus>,
}

impl Launcher {
    /// It will start a private Redis only in `redis_directory`.
    pub(crate) fn start(&self, redis_directory: Option<&Path>) -> io::Result<Arc<OwnedFd>> {
        let mut requests = self.0.lock();
        if let Some(requests) = &*requests {
            return Ok(requests.clone());
        }
        let (ours, its) =
            rustix::net::socketpair(AddressFamily::UNIX, SocketType::SEQPACKET, SocketFlags::CLOEXEC, None)?;
        let mut command = Command::new(THIS_PROGRAM);
        command.arg0("jobcell").arg("launcher").args(redis_directory);
        // Ctrl-C must not reach it while the daemon still has jobs to give back.
        command.stdin(its).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0).spawn()?;
        Ok(requests.insert(ours.into()).clone())
    }

    /// Returns when the launcher has gone.
    pub(crate) async fn exited(&self) -> io::Result<()> {
        watched(self.start(None)?.try_clone()?)?.read(&mut [0]).await.map(drop)
    }

    /// `streams` become the program's stdin, stdout and stderr.
    pub(crate) async fn spawn(&self, program: Program, streams: [OwnedFd; 3]) -> io::Result<Child> {
        let (mut socket, its) = UnixStream::pair()?;
        self.send(&program, its.into_std()?.into(), streams)?;
        match read_reply(&mut socket).await? {
            0 => Ok(Child { socket, status: None }),
            error => Err(io::Error::from_raw_os_error(error)),
        }
    }

    fn send(&self, program: &Program, socket: OwnedFd, streams: [OwnedFd; 3]) -> io::Result<()> {
        let descriptors = [&socket, &streams[0], &streams[1], &streams[2]].map(AsFd::as_fd);
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(DESCRIPTORS))];
        let mut attached = SendAncillaryBuffer::new(&mut space);
        attached.push(SendAncillaryMessage::ScmRights(&descriptors));
        let (requests, request) = (self.start(None)?, serde_json::to_vec(program)?);
        let flags = SendFlags::DONTWAIT | SendFlags::NOSIGNAL;
        rustix::net::sendmsg(requests, &[IoSlice::new(&request)], &mut attached, flags)?;
        Ok(())
    }
}

async fn read_reply(socket: &mut UnixStream) -> io::Result<Reply> {
    socket.read_i32().await.map_err(|_| io::Error::other("the launcher has exited"))
}

impl Child {
    /// It can be called again, also after it has been cancelled.
    pub(crate) async fn wait(&mut self) -> io::Result<ExitStatus> {
        match self.status {
            Some(status) => Ok(status),
            None => Ok(*self.status.insert(ExitStatus::from_raw(read_reply(&mut self.socket).await?))),
        }
    }

    pub(crate) fn has_exited(&mut self) -> bool {
        futures_util::FutureExt::now_or_never(self.wait()).is_some()
    }

    pub(crate) async fn terminate(&mut self) {
        // It fails only if the program has exited.
        let _ = self.socket.write_u8(0).await;
    }

    pub(crate) async fn kill(&mut self) -> io::Result<()> {
        let _ = self.socket.write_u8(1).await;
        self.wait().await.map(drop)
    }
}

#[async_trait]
impl RunCompiler for Launcher {
    async fn run(&self, argument: String, streams: [OwnedFd; 3]) -> io::Result<ExitStatus> {
        self.spawn(Program::Compiler { argument }, streams).await?.wait().await
    }
}
