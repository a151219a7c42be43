//! What seccomp and Landlock cost the drain.

use crate::{
    drain::{NO_RESULTS, PAYLOAD, drain_on, rust_handler},
    samples::Samples,
    site::Site,
};

/// The cost is far below the noise of one round, so there are many short ones, and neighbours are compared.
const PAIRS: usize = 41;
const JOBS: u64 = 100_000;
const MOST_PERCENT: f64 = 3.0;

pub(crate) fn measure() -> bool {
    let rate = |is_confined: bool| {
        let site = Site::with_shared_cache();
        site.configure(&format!("[serve]\nunconfined = {}", !is_confined));
        drain_on(&site, &rust_handler(), NO_RESULTS, PAYLOAD, JOBS)
    };
    let pair = |number: usize| match number % 2 {
        0 => (rate(true), rate(false)),
        _ => {
            let free = rate(false);
            (rate(true), free)
        }
    };
    let pairs = Vec::from_iter((0..PAIRS).map(pair));
    let costs = Samples::from_iter(pairs.iter().map(|(confined, free)| 100.0 * (1.0 - confined / free)));
    let (confined, free): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
    println!("Draining {JOBS} Rust jobs, in jobs/s: median (range) of {PAIRS} pairs of rounds");
    println!("  confined   {}\n  unconfined {}", Samples::from_iter(confined), Samples::from_iter(free));
    let [low, median, high] = [25, 50, 75].map(|percent| costs.percentile(percent));
    println!(
        "  the cost is {median:.1}%, and from {low:.1} to {high:.1} in half the pairs (must be under {MOST_PERCENT})"
    );
    median < MOST_PERCENT
}
