//! The other queues. Each has a program that takes a port, a number of jobs, a setting and a file with the payload.

use std::{io::Write, process::Command};

use jobcell_test_support::repository;

use crate::server::{Server, Setup};

#[derive(Clone, Copy)]
pub(crate) struct Peer<'a> {
    /// What `env` gets before the program, with paths from the repository. Empty for a native program.
    interpreter: &'static str,
    program: &'static str,
    database_url: &'a str,
    setup: Setup,
}

pub(crate) const BULLMQ: Peer = Peer {
    interpreter: "node",
    program: "tests/benchmark/bullmq/drain.js",
    database_url: "",
    setup: Setup::Plain,
};
pub(crate) const BULLMQ_SANDBOXED: Peer = Peer { program: "tests/benchmark/bullmq/sandboxed.js", ..BULLMQ };
pub(crate) const BULLMQ_ENQUEUE: Peer = Peer { program: "tests/benchmark/bullmq/enqueue.js", ..BULLMQ };
pub(crate) const BULLMQ_LATENCY: Peer = Peer { program: "tests/benchmark/bullmq/latency.js", ..BULLMQ };
pub(crate) const BULLMQ_INSERTS: Peer = Peer { program: "tests/benchmark/bullmq/drain-inserts.js", ..BULLMQ };
pub(crate) const GRAPHILE: Peer = Peer { program: "tests/benchmark/bullmq/graphile.js", ..BULLMQ };
pub(crate) const SIDEKIQ: Peer = Peer {
    interpreter: "GEM_PATH=target/tools/sidekiq/usr/share/rubygems-integration/all: target/tools/ruby/bin/ruby --yjit",
    program: "tests/benchmark/sidekiq/drain.rb",
    ..BULLMQ
};
pub(crate) const CELERY: Peer = Peer {
    interpreter: "target/tools/celery/bin/python",
    program: "tests/benchmark/celery/drain.py",
    ..BULLMQ
};
pub(crate) const APALIS: Peer =
    Peer { interpreter: "", program: "target/peers/release/examples/drain", ..BULLMQ };

impl<'a> Peer<'a> {
    pub(crate) fn with_database(self, database_url: &'a str) -> Self {
        Self { database_url, ..self }
    }

    pub(crate) fn on(self, setup: Setup) -> Self {
        Self { setup, ..self }
    }

    /// The numbers that it prints, on a Redis of its own.
    pub(crate) fn run(self, jobs: u64, setting: &str, payload: &str) -> Vec<f64> {
        let (redis, mut file) = (Server::start(self.setup), tempfile::NamedTempFile::new().unwrap());
        file.write_all(payload.as_bytes()).unwrap();
        let mut command = Command::new("env");
        command.args(self.interpreter.split_terminator(' ')).arg(repository().join(self.program));
        let ran = command
            .args([&redis.port.to_string(), &jobs.to_string(), setting])
            .arg(file.path())
            .current_dir(repository())
            .env("DATABASE_URL", self.database_url)
            .output()
            .unwrap();
        assert!(ran.status.success(), "{}: {}", self.program, String::from_utf8_lossy(&ran.stderr));
        String::from_utf8_lossy(&ran.stdout).lines().map(|number| number.parse().unwrap()).collect()
    }

    /// Jobs per second.
    pub(crate) fn rate(self, jobs: u64, setting: &str, payload: &str) -> f64 {
        jobs as f64 / self.run(jobs, setting, payload)[0]
    }

    /// Tries each setting on half the jobs, and returns a way to measure the best.
    pub(crate) fn at_its_best(
        self,
        jobs: u64,
        settings: &[&'a str],
        payload: &'a str,
    ) -> impl Fn() -> f64 + use<'a> {
        let trials = Vec::from_iter(settings.iter().map(|&it| (it, self.rate(jobs / 2, it, payload) as u64)));
        let &(best, _) = trials.iter().max_by_key(|(_, rate)| rate).unwrap();
        println!("  {} is best at {best}: {trials:?}", self.program);
        move || self.rate(jobs, best, payload)
    }
}
