//! What one job with options costs the plain jobs of its queue.

use jobcell_queue::NewJob;
use jobcell_test_support::DEADLINE;

use crate::{
    drain::{NO_RESULTS, PAYLOAD, REUSE, drain_on, rust_handler},
    samples::{compare, in_turns},
    site::Site,
};

pub(crate) fn measure() -> bool {
    let rust = rust_handler();
    let drain = |flags, jobs, has_options: bool| {
        let site = Site::with_shared_cache();
        // It is delayed, so that it is there for the whole drain.
        let job = NewJob::new(PAYLOAD).delay(60 * DEADLINE);
        let job = if has_options { job.awaited() } else { job };
        site.with_client(async |client| client.queue("field").unwrap().enqueue(job).await.unwrap());
        assert_eq!(site.redis().keys("*:h-meta").len(), usize::from(has_options));
        drain_on(&site, &rust, flags, PAYLOAD, jobs)
    };
    let [fresh, fresh_beside, reused, reused_beside] = in_turns(
        "Draining plain jobs, in jobs/s",
        [
            ("fresh", &|| drain(NO_RESULTS, 200_000, false)),
            ("fresh, beside a job with options", &|| drain(NO_RESULTS, 200_000, true)),
            ("reused", &|| drain(REUSE, 400_000, false)),
            ("reused, beside a job with options", &|| drain(REUSE, 400_000, true)),
        ],
    );
    compare("fresh: beside it, against without", &fresh_beside, &fresh, 0.97)
        & compare("reused: beside it, against without", &reused_beside, &reused, 0.97)
}
