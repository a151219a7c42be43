//! A Redis of the test's own.

use std::{
    net::TcpListener,
    path::PathBuf,
    process::{Command, Stdio},
};

use redis::{Connection, FromRedisValue, RedisResult};
use tempfile::TempDir;

use crate::{Process, wait_for};

/// A `redis-server` on a free loopback port, which saves nothing unless told to.
pub struct Redis {
    process: Process,
    port: u16,
    settings: Vec<String>,
    directory: TempDir,
}

impl Redis {
    /// Starts one and waits until it answers.
    pub fn start() -> Self {
        Self::start_with(&[])
    }

    /// Starts one with more command-line settings.
    pub fn start_with(settings: &[&str]) -> Self {
        let settings: Vec<_> = settings.iter().map(|&setting| setting.to_owned()).collect();
        let directory = TempDir::new().expect("a temporary directory");
        // Another test can take the port between the look and the start.
        let (process, port) = wait_for("Redis to get a port", || {
            let port = TcpListener::bind("127.0.0.1:0").ok()?.local_addr().ok()?.port();
            Some((launch(&directory, port, &settings)?, port))
        });
        Self { process, port, settings, directory }
    }

    /// Kills it, as a crash would.
    pub fn kill(&mut self) {
        self.process.kill();
    }

    /// Starts it again on the same port and files.
    pub fn restart(&mut self) {
        self.kill();
        self.process =
            wait_for("Redis to get its port back", || launch(&self.directory, self.port, &self.settings));
    }

    /// Its process.
    pub fn process(&self) -> &Process {
        &self.process
    }

    /// Its port on 127.0.0.1.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// Its URL.
    pub fn url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.port)
    }

    /// A new connection.
    pub fn connection(&self) -> Connection {
        connect(&self.directory).expect("Redis is running")
    }

    /// Runs a command, and fails the test if Redis refuses it.
    #[track_caller]
    pub fn query<T: FromRedisValue>(&self, words: &[&str]) -> T {
        let reply = redis::cmd(words[0]).arg(&words[1..]).query(&mut self.connection());
        reply.unwrap_or_else(|error| panic!("{words:?}: {error}"))
    }

    /// Runs a command for its effect.
    #[track_caller]
    pub fn run(&self, words: &[&str]) {
        self.query::<()>(words);
    }

    /// How often a command has been called, by scripts too.
    pub fn calls(&self, command: &str) -> u64 {
        let statistics: String = self.query(&["INFO", "commandstats"]);
        let line =
            statistics.lines().find_map(|line| line.strip_prefix(&format!("cmdstat_{command}:calls=")));
        line.and_then(|line| line.split(',').next()?.parse().ok()).unwrap_or(0)
    }

    /// The keys that match a pattern, sorted.
    pub fn keys(&self, pattern: &str) -> Vec<String> {
        let mut keys: Vec<String> = self.query(&["KEYS", pattern]);
        keys.sort();
        keys
    }
}

fn socket(directory: &TempDir) -> PathBuf {
    directory.path().join("redis.sock")
}

/// Through the Unix socket, which cannot be another test's server.
fn connect(directory: &TempDir) -> RedisResult<Connection> {
    redis::Client::open(format!("redis+unix://{}", socket(directory).display()))?.get_connection()
}

fn launch(directory: &TempDir, port: u16, settings: &[String]) -> Option<Process> {
    let mut command = Command::new("redis-server");
    command.args(["--bind", "127.0.0.1", "--port", &port.to_string(), "--save", "", "--unixsocket"]);
    command.arg(socket(directory)).args(settings).current_dir(directory).stdout(Stdio::null());
    let mut process = Process::spawn(&mut command);
    let is_up = wait_for("Redis to answer", || {
        let pong = connect(directory).and_then(|mut connection| redis::cmd("PING").exec(&mut connection));
        let answers = pong.map_or_else(|error| error.code() == Some("NOAUTH"), |()| true);
        (answers || process.has_exited()).then_some(answers)
    });
    is_up.then_some(process)
}
