//! The Redis that `serve` runs for itself when it is given none.

use std::{
    fs::{self, DirBuilder, File},
    io,
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use jobcell_queue::{Client, Error};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use rustix::fs::FallocateFlags;
use tokio::time::{sleep, timeout};

use super::{aof_gaps, private_key};
use crate::{
    launcher::{
        client::{Child, Launcher},
        protocol::Program,
        server::REDIS_SOCKET,
    },
    settings::in_force::Settings,
};

/// Linux's limit on the path of a Unix socket.
const MAX_SOCKET_PATH: usize = 107;

/// Time for the Redis of a daemon that was killed to write its last and exit.
const PREDECESSOR_EXIT: Duration = Duration::from_secs(3);

const DAEMON_START: Duration = Duration::from_secs(1);

const EXIT_TIMEOUT: Duration = Duration::from_secs(30);

const LOOK_EVERY: Duration = Duration::from_millis(10);

const RESTART_AFTER: Duration = Duration::from_millis(500);

const LOG: &str = "redis.log";

/// Redis confirms a job before it writes it. If the disk has filled in between, deleting this file makes room.
const RESERVE: &str = "reserve";

const RESERVE_BYTES: u64 = 32 << 20;

/// Redis tries a failed write again every second.
const LAST_WRITE: Duration = Duration::from_secs(3);

pub(crate) struct PrivateRedis {
    directory: PathBuf,
    /// The server inherits this, so it is held until both processes have gone.
    lock: File,
    launcher: Launcher,
    server: Child,
}

pub(crate) fn directory(settings: &Settings) -> Result<PathBuf> {
    Ok(settings.data_directory()?.join("redis"))
}

fn socket(directory: &Path) -> PathBuf {
    directory.join(REDIS_SOCKET)
}

fn url(directory: &Path) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
    format!("redis+unix://{}", percent_encode(socket(directory).as_os_str().as_encoded_bytes(), ESCAPED))
}

/// Connects to the private Redis of a daemon that is running, or has only just been started.
pub(crate) async fn find(settings: &Settings) -> Result<Client> {
    let directory = directory(settings)?;
    let began = Instant::now();
    loop {
        match Client::connect_with(&url(&directory), private_key::client_options(settings)?).await {
            Err(Error::Unreachable { .. }) if began.elapsed() < DAEMON_START => sleep(LOOK_EVERY).await,
            Err(Error::Unreachable { .. }) => bail!(
                "no daemon is running with its private Redis in {}\n\
                 help: start `jobcell serve`, or say where the jobs are with --data, --redis or --url",
                directory.display()
            ),
            connected => return Ok(connected?),
        }
    }
}

impl PrivateRedis {
    pub(crate) async fn start(settings: &Settings) -> Result<(Self, Client)> {
        let directory = directory(settings)?;
        ensure!(
            socket(&directory).as_os_str().len() <= MAX_SOCKET_PATH,
            "{} is too long a path for a Unix socket\nhelp: choose a shorter --data, or give --redis",
            socket(&directory).display()
        );
        let lock = lock(&directory).await?;
        private_key::create(settings)?;
        let options = private_key::client_options(settings)?;
        // Without it the daemon still works, and says at its end if something is lost.
        let _ = reserve_room(&directory);
        let launcher = settings.launcher.clone();
        launcher.start(Some(&directory))?;
        let mut redis =
            Self { server: spawn(&launcher, &directory, &lock).await?, launcher, directory, lock };
        loop {
            let answered = async {
                let client = Client::connect_with(&url(&redis.directory), options.clone()).await?;
                // Refused until the append-only file has been read.
                client.queues().await.map(|_| client)
            };
            match answered.await {
                Ok(client) => {
                    tracing::info!(url = url(&redis.directory), "private Redis started");
                    return Ok((redis, client));
                }
                Err(Error::Unreachable { .. }) if !redis.server.has_exited() => sleep(LOOK_EVERY).await,
                Err(Error::Unreachable { .. }) if redis.mend().await? => redis.restart().await?,
                Err(Error::Unreachable { .. }) => bail!(
                    "the private Redis exited at its start; its log ends:\n{}\nhelp: the whole log is {}",
                    redis.end_of_log(),
                    redis.directory.join(LOG).display()
                ),
                Err(error) => return Err(error.into()),
            }
        }
    }

    pub(crate) fn url(&self) -> String {
        url(&self.directory)
    }

    /// Starts the server again whenever it exits.
    pub(crate) async fn keep_alive(&mut self) -> Result<std::convert::Infallible> {
        loop {
            let status = self.server.wait().await?;
            tracing::error!(%status, log = self.end_of_log(), "the private Redis exited; starting it again");
            sleep(RESTART_AFTER).await;
            self.mend().await?;
            self.restart().await?;
        }
    }

    async fn restart(&mut self) -> Result<()> {
        self.server = spawn(&self.launcher, &self.directory, &self.lock).await?;
        Ok(())
    }

    /// For a server that has exited. Returns whether its files had a fault that is now mended.
    async fn mend(&self) -> Result<bool> {
        if !self.end_of_log().contains("Bad file format") {
            return Ok(false);
        }
        let directory = self.directory.clone();
        let is_mended = tokio::task::spawn_blocking(move || aof_gaps::remove(&directory)).await?.map_err(|error| {
            let folder = self.directory.display();
            anyhow!("cannot mend the append-only file in {folder}: {error}\nhelp: make room there for a copy of it")
        })?;
        if is_mended {
            tracing::warn!(
                "removed the gaps that a full disk had left in the private Redis's append-only file"
            );
        }
        Ok(is_mended)
    }

    pub(crate) async fn stop(mut self, client: &Client) -> Result<()> {
        let _ = fs::remove_file(self.directory.join(RESERVE));
        let has_written_all = self.server.has_exited() || has_written_all(client).await;
        self.server.terminate().await;
        if timeout(EXIT_TIMEOUT, self.server.wait()).await.is_err() {
            self.server.kill().await?;
            bail!("the private Redis would not exit and was killed; its log ends:\n{}", self.end_of_log());
        }
        ensure!(
            has_written_all,
            "the private Redis could not write its last changes, so the newest jobs may be lost\n\
             help: make room on the disk of {}, and enqueue them again",
            self.directory.display()
        );
        Ok(())
    }

    fn end_of_log(&self) -> String {
        let log = fs::read_to_string(self.directory.join(LOG)).unwrap_or_default();
        let lines: Vec<_> = log.lines().collect();
        lines[lines.len().saturating_sub(5)..].join("\n")
    }
}

/// Takes no more than a quarter of what is free.
fn reserve_room(directory: &Path) -> io::Result<()> {
    let file = File::create(directory.join(RESERVE))?;
    let disk = rustix::fs::fstatvfs(&file)?;
    let bytes = RESERVE_BYTES.min(disk.f_bavail.saturating_mul(disk.f_frsize) / 4);
    Ok(rustix::fs::fallocate(&file, FallocateFlags::empty(), 0, bytes)?)
}

async fn has_written_all(client: &Client) -> bool {
    let began = Instant::now();
    while began.elapsed() < LAST_WRITE {
        let servers = client.servers().await.unwrap_or_default();
        if !servers.iter().flatten().any(|server| server.cannot_save) {
            return true;
        }
        sleep(10 * LOOK_EVERY).await;
    }
    false
}

async fn lock(directory: &Path) -> Result<File> {
    let lock = DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(directory)
        .and_then(|()| File::options().create(true).append(true).read(true).open(directory.join("lock")))
        .map_err(|error| {
            anyhow!("cannot write to {}: {error}\nhelp: choose another --data", directory.display())
        })?;
    let began = Instant::now();
    while lock.try_lock().is_err() {
        ensure!(
            began.elapsed() < PREDECESSOR_EXIT,
            "another daemon runs the private Redis in {}\nhelp: to share its jobs, add --redis {}; or choose another --data",
            directory.display(),
            url(directory)
        );
        sleep(LOOK_EVERY).await;
    }
    Ok(lock)
}

async fn spawn(launcher: &Launcher, directory: &Path, lock: &File) -> Result<Child> {
    let log = File::create(directory.join(LOG))?;
    let streams = [lock.try_clone()?, log.try_clone()?, log].map(Into::into);
    match launcher.spawn(Program::PrivateRedis, streams).await {
        Err(error) if error.kind() == io::ErrorKind::NotFound => bail!(
            "neither redis-server nor valkey-server is installed\n\
             help: run `sudo apt-get install redis-server`, or name a Redis of your own with --redis"
        ),
        spawned => spawned.context("cannot start the private Redis"),
    }
}
