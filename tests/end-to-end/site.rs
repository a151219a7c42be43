//! A data directory and a Redis of one test's own, and the commands run against them.

use std::{
    fs::{self, File},
    io::{self, Write},
    net::TcpStream,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::atomic::{AtomicUsize, Ordering},
    time::Duration,
};

use jobcell_test_support::{
    Process, Redis, S3_CREDENTIALS, Signal, test_guest, wait_for, wait_until, wait_up_to,
};
use serde_json::Value;
use tempfile::TempDir;

pub(crate) const BINARY: &str = env!("CARGO_BIN_EXE_jobcell");

pub(crate) const SECRET_KEY: &str = "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef";
const CONFIG: &str = "site.toml";

pub(crate) struct Site {
    pub(crate) redis: Option<Redis>,
    /// Of servers that are not its own.
    url: Option<String>,
    directory: TempDir,
    files_made: AtomicUsize,
}

/// A command that has been started. Its output goes to files, so no pipe can fill up.
pub(crate) struct Running {
    pub(crate) process: Process,
    stdout: PathBuf,
    stderr: PathBuf,
}

#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) status: Option<i32>,
    pub(crate) stdout: Vec<u8>,
    pub(crate) stderr: String,
}

impl Site {
    pub(crate) fn new() -> Self {
        Self::on(Some(Redis::start()))
    }

    /// With `None`, `serve` runs its private Redis.
    pub(crate) fn on(redis: Option<Redis>) -> Self {
        Self { redis, url: None, directory: TempDir::new().unwrap(), files_made: AtomicUsize::new(0) }
    }

    pub(crate) fn at(url: &str) -> Self {
        Self { url: Some(url.into()), ..Self::on(None) }
    }

    /// Its own Redis is used with the smallest ACL. A config may name PHP's keys or another prefix.
    pub(crate) fn url(&self) -> Option<String> {
        let user = if self.path().join(CONFIG).exists() { "php" } else { "least" };
        self.url.clone().or_else(|| Some(self.redis.as_ref()?.url_for(user)))
    }

    pub(crate) fn redis(&self) -> &Redis {
        self.redis.as_ref().unwrap()
    }

    pub(crate) fn path(&self) -> &Path {
        self.directory.path()
    }

    /// Returns the new file's path.
    pub(crate) fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> String {
        let path = self.path().join(name);
        fs::write(&path, contents).unwrap();
        path.display().to_string()
    }

    /// `program` is the binary, or something that starts it.
    pub(crate) fn command(&self, program: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(self.path()).stdin(Stdio::null()).env_clear();
        command.envs(std::env::vars_os().filter(|(name, _)| name == "PATH"));
        command
            .env("JOBCELL_DATA", self.path().join("data"))
            .env("XDG_CACHE_HOME", jobcell_test_support::repository().join("target/tools/cache"))
            .env("JOBCELL_LISTEN", "127.0.0.1:0")
            .env("JOBCELL_SECRET_KEY", SECRET_KEY)
            .envs(S3_CREDENTIALS);
        command.envs(self.url().map(|url| ("JOBCELL_REDIS", url)));
        command.envs(
            Some(self.path().join(CONFIG)).filter(|file| file.exists()).map(|file| ("JOBCELL_CONFIG", file)),
        );
        command
    }

    /// Every later command gets this config file.
    pub(crate) fn configure(&self, toml: &str) {
        self.write(CONFIG, toml);
    }

    pub(crate) fn spawn(&self, command: &mut Command) -> Running {
        let [stdout, stderr] =
            [(); 2].map(|()| self.path().join(self.files_made.fetch_add(1, Ordering::Relaxed).to_string()));
        command.stdout(File::create(&stdout).unwrap()).stderr(File::create(&stderr).unwrap());
        Running { process: Process::spawn(command), stdout, stderr }
    }

    pub(crate) fn start(&self, arguments: &[&str]) -> Running {
        self.spawn(&mut self.command(BINARY, arguments))
    }

    pub(crate) fn run(&self, arguments: &[&str]) -> Ran {
        self.start(arguments).finish()
    }

    /// Stdout of a command that must succeed.
    #[track_caller]
    pub(crate) fn ok(&self, arguments: &[&str]) -> String {
        self.run(arguments).ok()
    }

    /// Stderr of a command that must fail.
    #[track_caller]
    pub(crate) fn refused(&self, arguments: &[&str]) -> String {
        self.run(arguments).refused()
    }

    #[track_caller]
    pub(crate) fn json_lines(&self, arguments: &[&str]) -> Vec<Value> {
        self.ok(&[arguments, &["--json"]].concat())
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    #[track_caller]
    pub(crate) fn json(&self, arguments: &[&str]) -> Value {
        let [line] = self.json_lines(arguments).try_into().expect("one line");
        line
    }

    /// Stdout of a command that must succeed, without its line ending.
    #[track_caller]
    pub(crate) fn line(&self, arguments: &[&str]) -> String {
        self.ok(arguments).trim().to_owned()
    }

    /// One field of each line of a listing.
    #[track_caller]
    pub(crate) fn column(&self, arguments: &[&str], field: &str) -> Vec<String> {
        let text = |item: &Value| item[field].as_str().map_or(item[field].to_string(), String::from);
        self.json_lines(arguments).iter().map(text).collect()
    }

    /// Runs a command through a daemon's API.
    pub(crate) fn run_as(&self, daemon: &Running, token: &str, arguments: &[&str]) -> Ran {
        self.run(&[&["--url", &daemon.url(), "--token", token], arguments].concat())
    }

    /// Starts a daemon, and waits until it listens.
    pub(crate) fn serve(&self, flags: &[&str]) -> Running {
        let daemon = self.start(&[&["serve"], flags].concat());
        daemon.wait_for_log("listening");
        daemon
    }

    #[track_caller]
    pub(crate) fn deploy_puppet(&self, job_type: &str, flags: &[&str]) {
        self.ok(&[&["deploy", &puppet(), "--type", job_type], flags].concat());
    }

    /// The guest that takes the steps that it is told.
    #[track_caller]
    pub(crate) fn deploy_with_steps(&self, job_type: &str, flags: &[&str]) {
        let guest = test_guest("steps").display().to_string();
        self.ok(&[&["deploy", &guest, "--type", job_type, "--allow-steps"], flags].concat());
    }

    /// The guest that does to its files what it is told.
    #[track_caller]
    pub(crate) fn deploy_with_files(&self, job_type: &str, flags: &[&str]) {
        self.ok(&[&["deploy", &files_guest(), "--type", job_type, "--allow-files"], flags].concat());
    }

    /// Returns the job's id.
    #[track_caller]
    pub(crate) fn enqueue_with(&self, job_type: &str, payload: &str, flags: &[&str]) -> String {
        self.ok(&[&["enqueue", job_type, payload], flags].concat()).trim().to_owned()
    }

    pub(crate) fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path().join(name)).unwrap()
    }

    /// A figure from what `tenant show` says is used.
    pub(crate) fn total(&self, tenant: &str, figure: &str) -> u64 {
        self.json(&["tenant", "show", tenant])["used"][figure].as_u64().unwrap()
    }

    /// Returns the job's id.
    #[track_caller]
    pub(crate) fn enqueue(&self, job_type: &str, payload: &str) -> String {
        self.ok(&["enqueue", job_type, payload]).trim().to_owned()
    }

    pub(crate) fn job(&self, id: &str) -> Value {
        self.json(&["job", id])
    }

    pub(crate) fn wait_for_state(&self, id: &str, state: &str) -> Value {
        wait_for(&format!("job {id} to be {state}"), || {
            Some(self.job(id)).filter(|job| job["state"] == state)
        })
    }

    /// A count from `status`, summed over the queues of a type.
    pub(crate) fn count(&self, job_type: &str, state: &str) -> u64 {
        let queues = self.json_lines(&["status"]);
        queues
            .iter()
            .filter(|queue| queue["type"] == job_type)
            .map(|queue| queue[state].as_u64().unwrap())
            .sum()
    }

    /// Sets a secret, which a command reads from stdin.
    pub(crate) fn set_secret(&self, name: &str, value: &str, flags: &[&str]) -> Ran {
        self.run_with_input(&[&["secret", "set", name], flags].concat(), value)
    }

    /// Sets a connection, whose URL a command reads from stdin.
    pub(crate) fn set_connection(&self, name: &str, url: &str, flags: &[&str]) -> Ran {
        self.run_with_input(&[&["connection", "set", name], flags].concat(), url)
    }

    pub(crate) fn run_with_input(&self, arguments: &[&str], input: &str) -> Ran {
        let input = File::open(self.write("secret", input)).unwrap();
        self.spawn(self.command(BINARY, arguments).stdin(input)).finish()
    }

    /// Enqueues the same payload many times, through the library.
    pub(crate) fn flood(&self, tenant: &str, job_type: &str, payload: &str, count: usize) {
        self.with_client(async |client| {
            let jobs = std::iter::repeat_n(jobcell_queue::NewJob::new(payload.to_owned()), count);
            client.tenant(tenant).unwrap().queue(job_type).unwrap().enqueue_many(jobs).await.unwrap();
        });
    }

    pub(crate) fn with_client<T>(&self, work: impl AsyncFnOnce(jobcell_queue::Client) -> T) -> T {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(async {
            work(jobcell_queue::Client::connect(&self.url().unwrap()).await.unwrap()).await
        })
    }

    /// A figure from `usage`, summed over a tenant's days and types.
    pub(crate) fn used(&self, tenant: &str, figure: &str) -> u64 {
        self.json_lines(&["usage", "--tenant", tenant]).iter().map(|row| row[figure].as_u64().unwrap()).sum()
    }

    /// The kept results of a type, oldest first within each queue.
    pub(crate) fn results(&self, job_type: &str) -> Vec<String> {
        let jobs = self.json_lines(&["jobs", "--type", job_type, "--state", "done"]);
        jobs.iter().rev().map(|job| job["result"].as_str().unwrap().to_owned()).collect()
    }

    pub(crate) fn wait_for_count(&self, job_type: &str, state: &str, count: u64) {
        wait_until(&format!("{count} {job_type} jobs to be {state}"), || {
            self.count(job_type, state) == count
        });
    }
}

impl Running {
    pub(crate) fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.stderr).unwrap()).into_owned()
    }

    pub(crate) fn wait_for_log(&self, text: &str) -> String {
        wait_for(&format!("{text:?} in the log"), || Some(self.log()).filter(|log| log.contains(text)))
    }

    pub(crate) fn printed(&self) -> String {
        fs::read_to_string(&self.stdout).unwrap()
    }

    /// Where a daemon listens.
    pub(crate) fn url(&self) -> String {
        let log = self.log();
        log[log.find("http://").unwrap()..].split('"').next().unwrap().to_owned()
    }

    pub(crate) fn is_ready(&self) -> bool {
        let mut stream = TcpStream::connect(self.url().trim_start_matches("http://")).unwrap();
        stream.write_all(b"GET /readyz HTTP/1.0\r\n\r\n").unwrap();
        io::read_to_string(stream).unwrap().contains(" 200 ")
    }

    /// A figure in KiB from the kernel's account of the process, such as `VmHWM`.
    pub(crate) fn kib(&self, figure: &str) -> u64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.process.0.id())).unwrap();
        let line = status.lines().find(|line| line.starts_with(figure)).unwrap();
        line.split_whitespace().nth(1).unwrap().parse().unwrap()
    }

    /// For what is known to take long.
    #[allow(dead_code, reason = "the toolchain tests use it")]
    pub(crate) fn finish_within(&mut self, deadline: Duration) -> Ran {
        wait_up_to(deadline, "a process to exit", || self.process.has_exited().then_some(()));
        self.finish()
    }

    /// Shuts it down as a service manager would.
    #[allow(dead_code, reason = "the end-to-end and fault tests use it")]
    pub(crate) fn stop(&mut self) -> Ran {
        self.process.signal(Signal::TERM);
        self.finish()
    }

    pub(crate) fn finish(&mut self) -> Ran {
        Ran {
            status: self.process.wait().code(),
            stdout: fs::read(&self.stdout).unwrap(),
            stderr: self.log(),
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if std::thread::panicking() {
            println!("--- stderr of process {} ---\n{:.20000}", self.process.0.id(), self.log());
        }
    }
}

impl Ran {
    #[track_caller]
    pub(crate) fn ok(self) -> String {
        assert_eq!(self.status, Some(0), "{}", self.stderr);
        String::from_utf8(self.stdout).unwrap()
    }

    #[track_caller]
    pub(crate) fn refused(self) -> String {
        assert_eq!(self.status, Some(1), "{}{}", String::from_utf8_lossy(&self.stdout), self.stderr);
        self.stderr
    }
}

pub(crate) fn puppet() -> String {
    test_guest("puppet").display().to_string()
}

pub(crate) fn files_guest() -> String {
    test_guest("files").display().to_string()
}

/// It takes the steps that it is given, on the connections `db` and `smtp`.
pub(crate) fn connections_guest() -> String {
    test_guest("connections").display().to_string()
}

/// What lies so many levels below a folder, which need not exist.
pub(crate) fn below(folder: &Path, levels: usize) -> Vec<PathBuf> {
    if levels == 0 {
        return vec![folder.into()];
    }
    fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .flat_map(|entry| below(&entry.path(), levels - 1))
        .collect()
}

/// The objects of a file store, which are at `IDENTITY/TENANT/ID`.
pub(crate) fn objects(store: &Path) -> Vec<PathBuf> {
    // MinIO has a folder for each, and can leave an empty one behind.
    let is_object =
        |path: &PathBuf| path.join("xl.meta").exists() || (path.is_file() && !path.ends_with("xl.meta"));
    below(store, 3).into_iter().filter(is_object).collect()
}

#[track_caller]
pub(crate) fn assert_contains(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}

/// The causes of a job's failures, oldest first.
pub(crate) fn causes(job: &Value) -> Vec<&str> {
    job["failures"].as_array().unwrap().iter().map(|failure| failure["cause"].as_str().unwrap()).collect()
}
