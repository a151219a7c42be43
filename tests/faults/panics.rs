//! A bug of jobcell's own, while it runs one job.
//!
//! No input is known to cause one, so the worker runs in this process, with a log that panics.

use std::{io, os::fd::OwnedFd, process::ExitStatus, sync::Arc, time::Duration};

use jobcell_queue::Client;
use jobcell_sandbox::{Compiler, Limits, RunCompiler, Sandbox, SandboxOptions};
use jobcell_worker::{FileOptions, FileStore, KEPT_INSTANCES, Shutdown, Worker, WorkerOptions};
use tracing::{Event, Subscriber, span};
use tracing_subscriber::{Layer, layer::Context, prelude::*};

use crate::site::{Site, assert_contains, causes};

struct Bugs;

impl<S: Subscriber> Layer<S> for Bugs {
    /// Inside a host call, on the guest's stack.
    fn on_new_span(&self, span: &span::Attributes<'_>, _: &span::Id, _: Context<'_, S>) {
        assert!(!format!("{:?}", span.values()).contains("get-random-bytes"), "a bug in a host call");
    }

    /// After the guest has returned.
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        assert!(!format!("{event:?}").contains("set off the bug"), "a bug in the worker");
    }
}

/// The deploy has left the machine code in the cache.
#[derive(Debug)]
struct NoCompiler;

#[async_trait::async_trait]
impl RunCompiler for NoCompiler {
    async fn run(&self, _: String, _: [OwnedFd; 3]) -> io::Result<ExitStatus> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

#[test]
fn a_panic_fails_its_own_job_and_frees_its_thread_and_slot() {
    let (_turn, site) = (crate::run::take_turn(), Site::new());
    site.deploy_puppet("work", &["--max-attempts", "2", "--backoff", "0s"]);
    let cursed = ["random 8", "print set off the bug"].map(|payload| site.enqueue("work", payload));
    site.flood("default", "work", "sleep 1", 20);

    tracing_subscriber::registry().with(Bugs).init();
    let compiler = Compiler { process: Arc::new(NoCompiler), cpu_time: Duration::from_secs(60) };
    let (slots, cache_directory) = (1 + KEPT_INSTANCES as u32, site.path().join("data/cache"));
    let options = WorkerOptions {
        placement: Default::default(),
        confinement: Vec::new(),
        concurrency: 1,
        memory_budget: 1 << 28,
        threads: 1,
        lease: Duration::from_secs(30),
        grace: Duration::ZERO,
        until_idle: true,
        limits: Limits::default(),
    };
    let metrics = site.with_client(async |client: Client| {
        let files = FileOptions {
            data_directory: site.path().join("data"),
            s3: None,
            keep_uploads_for: Duration::from_secs(60),
        };
        let worker = Worker::new(
            client.clone(),
            Sandbox::new(SandboxOptions { slots, cache_directory, compiler }).unwrap(),
            FileStore::new(client, files),
            options,
        );
        let (health, shutdown) = (worker.health(), Shutdown::default());
        tokio::time::timeout(jobcell_test_support::DEADLINE, worker.run(&shutdown)).await.unwrap().unwrap();
        health.metrics()
    });

    assert_contains(&metrics, &["jobcell_slots_used 0\n", "jobcell_memory_used_bytes 0\n"]);
    assert_eq!(site.count("work", "done"), 20);
    for job in cursed.map(|id| site.job(&id)) {
        assert_eq!(causes(&job), ["trap", "trap"]);
        assert_contains(job["failures"][1]["message"].as_str().unwrap(), &["jobcell panicked"]);
    }
}
