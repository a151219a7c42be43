//! A server's process, on a free loopback port that it keeps across restarts.

use std::{
    net::{TcpListener, TcpStream},
    process::{Command, Stdio},
};

use crate::{Process, Signal, ports::next_port, wait_for};

/// Above those of the Redis servers, and below those that the kernel hands out.
const PORTS: std::ops::Range<u16> = 30_000..32_000;

type Launch = Box<dyn Fn(u16) -> Option<Process> + Send + Sync>;

pub(crate) struct Server {
    pub(crate) port: u16,
    /// One that ends it at once, with its children.
    pub(crate) kill_with: Signal,
    process: Process,
    launch: Launch,
}

impl Server {
    /// Both functions are given the port.
    pub(crate) fn start(
        command: impl Fn(u16) -> Command + Send + Sync + 'static,
        is_ready: impl Fn(u16) -> bool + Send + Sync + 'static,
    ) -> Self {
        let launch: Launch = Box::new(move |port| {
            TcpListener::bind(("127.0.0.1", port)).ok()?;
            let mut command = command(port);
            let mut process = Process::spawn(command.stdout(Stdio::null()).stderr(Stdio::null()));
            let what = format!("{:?} to answer", command.get_program());
            let look = || if process.has_exited() { Some(false) } else { is_ready(port).then_some(true) };
            wait_for(&what, look).then_some(process)
        });
        let (process, port) = wait_for("a server to start", || {
            let port = next_port(PORTS);
            Some((launch(port)?, port))
        });
        Self { port, kill_with: Signal::KILL, process, launch }
    }

    pub(crate) fn kill(&mut self) {
        if !self.process.has_exited() {
            self.process.signal(self.kill_with);
            self.process.wait();
        }
    }

    pub(crate) fn restart(&mut self) {
        self.kill();
        self.process = wait_for("a server to get its port back", || (self.launch)(self.port));
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
    }
}

pub(crate) fn is_listening(port: u16) -> bool {
    TcpStream::connect(("127.0.0.1", port)).is_ok()
}
