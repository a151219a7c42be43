//! The launcher's process. It is not confined, so it trusts nothing in a request.

use std::{
    io::{self, IoSliceMut},
    mem::MaybeUninit,
    os::{
        fd::{AsFd, OwnedFd},
        unix::process::ExitStatusExt,
    },
    path::Path,
};

use rustix::{
    net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags},
    process::{Pid, Signal, kill_process, set_parent_process_death_signal},
};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, Interest},
    net::UnixStream,
    process::{Child, Command},
    signal::unix::{SignalKind, signal},
};

use super::{
    client::THIS_PROGRAM,
    protocol::{DESCRIPTORS, Program, watched},
};
use crate::confinement;

const REDIS_PROGRAMS: [&str; 2] = ["redis-server", "valkey-server"];

pub(crate) const REDIS_SOCKET: &str = "socket";

/// Serves the requests on stdin until the daemon has gone. The kernel then signals the programs.
pub(crate) fn run(redis_directory: Option<&Path>) -> io::Result<()> {
    tokio::runtime::Builder::new_current_thread().enable_io().build()?.block_on(async {
        // `pkill jobcell` is meant for the daemon, which needs its Redis to the last.
        let _ignored = [signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?];
        let requests = watched(io::stdin().as_fd().try_clone_to_owned()?)?;
        while let Some((program, [socket, streams @ ..])) =
            requests.async_io(Interest::READABLE, || receive(&requests)).await?
        {
            let (child, at_hang_up) = match program {
                Program::Compiler { argument } => (start_compiler(&argument, streams), Signal::KILL),
                Program::PrivateRedis => (start_redis(redis_directory, streams), Signal::TERM),
            };
            tokio::spawn(watch(child, socket, at_hang_up));
        }
        Ok(())
    })
}

/// `None` at the end of the requests, or for one that a sound daemon would not send.
fn receive(requests: &UnixStream) -> io::Result<Option<(Program, [OwnedFd; DESCRIPTORS])>> {
    let (mut text, mut space) =
        ([0; 256], [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(DESCRIPTORS))]);
    let mut attached = RecvAncillaryBuffer::new(&mut space);
    let flags = RecvFlags::DONTWAIT | RecvFlags::CMSG_CLOEXEC;
    let length =
        rustix::net::recvmsg(requests, &mut [IoSliceMut::new(&mut text)], &mut attached, flags)?.bytes;
    let Some(RecvAncillaryMessage::ScmRights(descriptors)) = attached.drain().next() else { return Ok(None) };
    Ok(serde_json::from_slice(&text[..length]).ok().zip(Vec::from_iter(descriptors).try_into().ok()))
}

async fn watch(child: io::Result<Child>, socket: OwnedFd, at_hang_up: Signal) -> io::Result<()> {
    let mut socket = watched(socket)?;
    let mut child = match child {
        Ok(child) => child,
        Err(error) => return socket.write_i32(error.raw_os_error().unwrap_or(libc::EINVAL)).await,
    };
    let _ = socket.write_i32(0).await;
    let mut is_heard = true;
    loop {
        tokio::select! {
            status = child.wait() => return socket.write_i32(status?.into_raw()).await,
            byte = socket.read_u8(), if is_heard => {
                is_heard = byte.is_ok();
                let signal = byte.map_or(at_hang_up, |kills| if kills == 1 { Signal::KILL } else { Signal::TERM });
                if let Some(pid) = child.id().and_then(|id| Pid::from_raw(id.cast_signed())) {
                    kill_process(pid, signal)?;
                }
            }
        }
    }
}

fn start_compiler(argument: &str, [stdin, stdout, stderr]: [OwnedFd; 3]) -> io::Result<Child> {
    let mut command = Command::new(THIS_PROGRAM);
    command.arg0("jobcell").args(["compile", "--", argument]).env_clear();
    // Once it is confined, it cannot read how many cores its container has.
    command.env("RAYON_NUM_THREADS", std::thread::available_parallelism()?.to_string());
    command.stdin(stdin).stdout(stdout).stderr(stderr).spawn()
}

fn start_redis(directory: Option<&Path>, [stdin, stdout, stderr]: [OwnedFd; 3]) -> io::Result<Child> {
    let directory = directory.ok_or(io::ErrorKind::InvalidInput)?;
    for program in REDIS_PROGRAMS {
        let mut command = Command::new(program);
        command
            .args(["--port", "0", "--unixsocketperm", "600", "--unixsocket"])
            .arg(directory.join(REDIS_SOCKET))
            .args(["--appendonly", "yes", "--appendfsync", "everysec", "--save", ""])
            // A module is any machine code.
            .args(["--rename-command", "MODULE", ""])
            .current_dir(directory)
            .stdin(stdin.try_clone()?)
            .stdout(stdout.try_clone()?)
            .stderr(stderr.try_clone()?);
        let directory = directory.to_owned();
        // SAFETY: this process has one thread, so its child holds no lock after the fork, and may allocate.
        unsafe {
            command.pre_exec(move || {
                confinement::confine_redis(&directory);
                Ok(set_parent_process_death_signal(Some(Signal::TERM))?)
            });
        }
        match command.spawn() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            spawned => return spawned,
        }
    }
    Err(io::Error::from_raw_os_error(libc::ENOENT))
}
