//! A Redis of the test's own.

use std::{ffi::OsString, fs, path::PathBuf, process::Command};

use redis::{Connection, FromRedisValue, RedisResult};
use tempfile::TempDir;

use crate::{Clock, Disk, Process, ports::next_port, repository, wait_for};

/// The password of the users that [`user`] makes.
pub const PASSWORD: &str = "not-for-any-log";
/// Below the ports that the kernel hands out, also with the 10,000 that Cluster adds. A client could take one of
/// those while its server is down.
const PORTS: std::ops::Range<u16> = 10_000..20_000;

/// A `redis-server` on a free loopback port, which saves nothing unless told to.
pub struct Redis {
    program: PathBuf,
    process: Process,
    port: u16,
    settings: Vec<String>,
    environment: Environment,
    directory: TempDir,
}

type Environment = Vec<(&'static str, OsString)>;

/// The rules that `docs/operate/redis.md` calls the smallest ACL.
pub fn smallest_acl() -> Vec<String> {
    let page = fs::read_to_string(repository().join("docs/operate/redis.md")).expect("the page is there");
    let rules = page.split("## The smallest ACL\n\n```text").nth(1).and_then(|rest| rest.split("```").next());
    rules.expect("it has the rules").split_whitespace().map(Into::into).collect()
}

/// The settings for a user with the smallest ACL and `more` rules.
pub fn user(name: &str, more: &[&str]) -> Vec<String> {
    let login = ["--user", name, "on", &format!(">{PASSWORD}"), "resetchannels"].map(String::from);
    login.into_iter().chain(smallest_acl()).chain(more.iter().map(|&rule| rule.into())).collect()
}

impl Redis {
    /// Starts one and waits until it answers.
    pub fn start() -> Self {
        Self::start_with(&[])
    }

    /// Starts one with more command-line settings. Its users are `default`, `least`, and `php`, which has all keys.
    pub fn start_with(settings: &[&str]) -> Self {
        let users = [user("least", &[]), user("php", &["allkeys", "allchannels", "+select"])];
        Self::start_from("", settings.iter().map(|&it| it.to_owned()).chain(users.concat()).collect())
    }

    /// Starts Valkey, which `scripts/test` installs.
    pub fn start_valkey() -> Self {
        Self::start_program(
            repository().join("target/tools/valkey/bin/valkey-server"),
            "",
            user("least", &[]),
        )
    }

    /// Starts a Sentinel that knows no other, and calls `primary` `main` as of that epoch.
    pub fn start_lone_sentinel(primary: &Self, epoch: u32) -> Self {
        let config = format!(
            "sentinel monitor main 127.0.0.1 {} 2\nsentinel config-epoch main {epoch}\n",
            primary.port
        );
        Self::start_from(&config, vec!["--sentinel".into()])
    }

    pub(crate) fn start_from(config_file: &str, settings: Vec<String>) -> Self {
        Self::start_program("redis-server".into(), config_file, settings)
    }

    fn start_program(program: PathBuf, config_file: &str, settings: Vec<String>) -> Self {
        let directory = TempDir::new().expect("a temporary directory");
        let (process, port) = wait_for("Redis to get a port", || {
            let port = next_port(PORTS);
            fs::write(directory.path().join("redis.conf"), config_file).expect("the directory is ours");
            Some((launch(Command::new(&program), &directory, port, &settings)?, port))
        });
        Self { program, process, port, settings, environment: Vec::new(), directory }
    }

    /// Kills it, as a crash would.
    pub fn kill(&mut self) {
        self.process.kill();
    }

    /// Starts it again on the same port and files.
    pub fn restart(&mut self) {
        self.restart_with(&[]);
    }

    /// The same, with more settings for this time.
    pub fn restart_with(&mut self, more: &[&str]) {
        self.kill();
        // Sentinel has had the server write its settings there, and a user must not be declared twice.
        fs::write(self.directory.path().join("redis.conf"), "").expect("the directory is ours");
        let settings = Vec::from_iter(self.settings.iter().cloned().chain(more.iter().map(|&it| it.into())));
        self.process = wait_for("Redis to get its port back", || {
            let mut command = Command::new(&self.program);
            command.envs(self.environment.clone());
            launch(command, &self.directory, self.port, &settings)
        });
    }

    /// Starts it again, and from now on with this clock, this disk and more settings.
    pub fn move_to(&mut self, clock: &Clock, disk: &Disk, more: &[&str]) {
        self.environment = clock.environment();
        self.settings.extend(more.iter().map(|&it| it.into()));
        self.settings.extend(["--dir".into(), disk.path().display().to_string()]);
        self.restart();
    }

    /// Its process.
    pub fn process(&self) -> &Process {
        &self.process
    }

    /// Its port on 127.0.0.1.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// Its URL, for the user `default`.
    pub fn url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.port)
    }

    /// Its URL, for another user.
    pub fn url_for(&self, user: &str) -> String {
        format!("redis://{user}:{PASSWORD}@127.0.0.1:{}", self.port)
    }

    /// A new connection.
    pub fn connection(&self) -> Connection {
        connect(&self.directory).expect("Redis is running")
    }

    /// Runs a command, and fails the test if Redis refuses it.
    #[track_caller]
    pub fn query<T: FromRedisValue>(&self, words: &[&str]) -> T {
        self.try_query(words).unwrap_or_else(|error| panic!("{words:?}: {error}"))
    }

    /// Runs a command, if it is up.
    pub fn try_query<T: FromRedisValue>(&self, words: &[&str]) -> RedisResult<T> {
        redis::cmd(words[0]).arg(&words[1..]).query(&mut connect(&self.directory)?)
    }

    /// Runs a command for its effect.
    #[track_caller]
    pub fn run(&self, words: &[&str]) {
        self.query::<()>(words);
    }

    /// A field of `INFO`, if it is up and has that.
    pub fn info(&self, field: &str) -> Option<String> {
        let info: String = self.try_query(&["INFO", "everything"]).ok()?;
        info.lines().find_map(|line| Some(line.strip_prefix(field)?.strip_prefix(':')?.to_owned()))
    }

    /// How often a command has been called, by scripts too.
    pub fn calls(&self, command: &str) -> u64 {
        let statistics = self.info(&format!("cmdstat_{command}")).unwrap_or_default();
        statistics.split(['=', ',']).nth(1).and_then(|calls| calls.parse().ok()).unwrap_or(0)
    }

    /// As if the minute had passed for which a job that has succeeded keeps its files.
    pub fn release_files_of_done_jobs(&self) {
        for key in self.keys("*:z-files") {
            let members: Vec<String> = self.query(&["ZRANGE", &key, "0", "-1"]);
            for list in members.iter().filter(|it| it.contains(" list:") && !it.ends_with(" awaited")) {
                self.run(&["ZADD", &key, "XX", "0", list]);
            }
        }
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

fn launch(mut command: Command, directory: &TempDir, port: u16, settings: &[String]) -> Option<Process> {
    let has_tls = settings.iter().any(|setting| setting == "--tls-cert-file");
    command.arg(directory.path().join("redis.conf"));
    command.args(["--bind", "127.0.0.1", "--save", "", "--port", "0"]);
    command.args([if has_tls { "--tls-port" } else { "--port" }, &port.to_string(), "--unixsocket"]);
    let log = directory.path().join("redis.log");
    command.arg(socket(directory)).args(settings).current_dir(directory);
    command.stdout(fs::File::create(&log).expect("the directory is ours"));
    let mut process = Process::spawn(&mut command);
    let is_up = wait_for("Redis to answer", || {
        let pong = connect(directory).and_then(|mut connection| redis::cmd("PING").exec(&mut connection));
        let answers = pong.map_or_else(|error| error.code() == Some("NOAUTH"), |()| true);
        (answers || process.has_exited()).then_some(answers)
    });
    if !is_up {
        let log = fs::read_to_string(log).unwrap_or_default();
        println!("Redis did not start: {}", log.lines().last().unwrap_or_default());
    }
    is_up.then_some(process)
}
