//! A job that computes, in the sandbox and outside it.

use std::process::Command;

use jobcell_queue::NewJob;
use jobcell_test_support::{example_guest, repository};

use crate::{
    drain::time_daemon,
    samples::{compare, in_turns},
    site::Site,
};

const JOBS: u64 = 500;

pub(crate) fn measure() -> bool {
    let image = repository().join("guest-examples/images/julia-set.jpg");
    let sandboxed = || {
        let site = Site::with_shared_cache();
        site.ok(&["deploy", example_guest("thumbnail").to_str().unwrap(), "--type", "thumbnail"]);
        site.with_client(async |client| {
            let (queue, job) =
                (client.queue("thumbnail").unwrap(), NewJob::new(std::fs::read(&image).unwrap()));
            queue.enqueue_many((0..JOBS).map(|_| job.clone())).await.unwrap();
            time_daemon(&site, &queue, JOBS).await
        })
    };
    let native = || {
        let mut program = Command::new(repository().join("target/peers/release/examples/native"));
        let ran = program.arg(&image).arg(JOBS.to_string()).output().unwrap();
        String::from_utf8_lossy(&ran.stdout).trim().parse().unwrap()
    };
    let [sandboxed, native] = in_turns(
        "Thumbnails a second",
        [("jobcell", &sandboxed), ("the same code, native, with no queue", &native)],
    );
    compare("against native", &sandboxed, &native, 0.5)
}
