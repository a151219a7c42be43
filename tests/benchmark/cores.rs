//! What a second core and a second daemon bring.

use std::time::Instant;

use jobcell_queue::NewJob;

use crate::{
    drain::{NO_RESULTS, PAYLOAD, rust_handler, wait_until_done},
    samples::in_turns,
    site::{BINARY, Site},
};

const JOBS: u64 = 200_000;

/// There is no target.
pub(crate) fn measure() -> bool {
    in_turns(
        "Draining Rust jobs with a fresh sandbox, in jobs/s",
        [
            ("one daemon and Redis on one core", &|| drain_with("0", &["0"])),
            ("one daemon on one core, Redis on the other", &|| drain_with("1", &["0"])),
            ("one daemon and Redis on two cores", &|| drain_with("0,1", &["0,1"])),
            ("two daemons, each on a core, and Redis on both", &|| drain_with("0,1", &["0", "1"])),
        ],
    );
    true
}

/// Each argument names cores, as `taskset` takes them.
fn drain_with(redis: &str, daemons: &[&str]) -> f64 {
    let site = Site::with_shared_cache();
    let redis_id = site.redis().process().0.id().to_string();
    site.spawn(&mut site.command("taskset", &["-a", "-c", "-p", redis, &redis_id])).finish().ok();
    site.ok(&[&["deploy", &rust_handler(), "--type", "field"], NO_RESULTS].concat());
    site.with_client(async |client| {
        let queue = client.queue("field").unwrap();
        queue.enqueue_many((0..JOBS).map(|_| NewJob::new(PAYLOAD))).await.unwrap();
        let began = Instant::now();
        let serve = |cores| site.spawn(&mut site.command("taskset", &["-c", cores, BINARY, "serve"]));
        let _daemons = Vec::from_iter(daemons.iter().copied().map(serve));
        wait_until_done(&queue, JOBS).await;
        JOBS as f64 / began.elapsed().as_secs_f64()
    })
}
