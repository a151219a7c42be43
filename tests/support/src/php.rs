//! Real PHP, and a real MediaWiki.

use std::{
    fs::File,
    io::Write,
    path::PathBuf,
    process::{Command, Stdio},
    sync::LazyLock,
};

use tempfile::TempDir;

use crate::{Redis, repository};

/// Runs a PHP program on some input, and returns what it prints.
pub fn php(program: &str, input: &str) -> String {
    output_of(Command::new("php").args(["-r", program]), input)
}

fn output_of(command: &mut Command, input: &str) -> String {
    let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = child.expect("PHP is installed; scripts/test does that");
    let mut stdin = child.stdin.take().expect("it is piped");
    let ended = std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input.as_bytes()));
        child.wait_with_output().expect("the process is ours")
    });
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    assert!(ended.status.success(), "{command:?}: {}{}", text(&ended.stdout), text(&ended.stderr));
    text(&ended.stdout)
}

/// The wiki `testwiki`, with its queue on a test's Redis. `tests/mediawiki-client` lists the commands.
pub struct Wiki {
    directory: TempDir,
    port: u16,
}

/// Debian's MediaWiki, unpacked and installed once for all tests.
static INSTALLED: LazyLock<PathBuf> = LazyLock::new(|| {
    let directory = repository().join("target/mediawiki");
    let lock = File::create(directory.with_extension("lock")).expect("target/ can be written");
    lock.lock().expect("a file can be locked");
    output_of(client().arg("setup").arg(&directory), "");
    directory
});

fn client() -> Command {
    Command::new(repository().join("tests/mediawiki-client"))
}

impl Wiki {
    /// A wiki with a database of its own.
    pub fn on(redis: &Redis) -> Self {
        let directory = TempDir::new().expect("a temporary directory");
        output_of(
            Command::new("cp")
                .arg("-r")
                .args(["data", "cache", "ready"])
                .arg(directory.path())
                .current_dir(&*INSTALLED),
            "",
        );
        std::os::unix::fs::symlink(INSTALLED.join("mediawiki"), directory.path().join("mediawiki"))
            .expect("a link");
        Self { directory, port: redis.port() }
    }

    /// Runs a command of the client, and returns what it prints.
    pub fn run(&self, arguments: &[&str], input: &str) -> String {
        let redis = format!("127.0.0.1:{}", self.port);
        output_of(
            client()
                .args(arguments)
                .env("MW_CLIENT_DIR", self.directory.path())
                .env("MW_CLIENT_REDIS", redis),
            input,
        )
    }
}
