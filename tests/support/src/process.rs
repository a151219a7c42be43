//! A child process that does not outlive its test.

use std::process::{Child, Command, ExitStatus};

use rustix::process::{Pid, Signal, kill_process};

use crate::wait_for;

/// A child process that is killed when dropped.
pub struct Process(pub Child);

impl Process {
    /// Fails the test if the program is missing.
    pub fn spawn(command: &mut Command) -> Self {
        Self(command.spawn().unwrap_or_else(|error| {
            panic!(
                "cannot start {:?}: {error}; scripts/test installs what the tests need",
                command.get_program()
            )
        }))
    }

    /// Sends it a signal.
    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.0), signal).expect("the process is ours");
    }

    /// Whether it has exited.
    pub fn has_exited(&mut self) -> bool {
        self.0.try_wait().expect("the process is ours").is_some()
    }

    /// Waits for it to exit.
    pub fn wait(&mut self) -> ExitStatus {
        wait_for("a process to exit", || self.0.try_wait().expect("the process is ours"))
    }

    /// Kills it and waits until it has gone.
    pub fn kill(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}
