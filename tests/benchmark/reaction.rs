//! How soon a guest that passes a limit is stopped, and how soon a deploy takes effect.

use std::time::Instant;

use jobcell_test_support::example_guest;
use serde_json::Value;

use crate::{
    samples::{ROUNDS, Samples},
    site::{Site, causes, puppet},
};

const TIMEOUT_MS: f64 = 500.0;
const STOP_TARGET_MS: f64 = 500.0;
const DEPLOY_TARGET_MS: f64 = 1000.0;

pub(crate) fn measure() -> bool {
    let site = Site::new();
    site.deploy_puppet("work", &["--max-attempts", "1", "--timeout", &format!("{TIMEOUT_MS}ms")]);
    let elsewhere = site.path().join("elsewhere");
    let _daemon = site.serve(&["--data", elsewhere.to_str().unwrap()]);
    let mut is_met = true;

    println!("From a limit to the stored failure, in ms: median (range) of {ROUNDS} rounds");
    // Memory and stack have no set time, so theirs counts from the claim.
    for (payload, cause, allowed_ms) in [
        ("spin", "timeout", TIMEOUT_MS),
        ("sleep 100000", "timeout", TIMEOUT_MS),
        ("flood", "timeout", TIMEOUT_MS),
        ("allocate", "memory", 0.0),
        ("recurse 100000000", "limit", 0.0),
    ] {
        let mut late = Samples::default();
        for _ in 0..ROUNDS {
            let job: Value =
                serde_json::from_slice(&site.run(&["enqueue", "work", payload, "--wait", "--json"]).stdout)
                    .unwrap();
            assert_eq!(causes(&job), [cause]);
            let time = |field: &str| {
                job[field].as_str().unwrap().parse::<jiff::Timestamp>().unwrap().as_millisecond()
            };
            late.add((time("finished_at") - time("started_at")) as f64 - allowed_ms);
        }
        println!("  {payload:<20}{late}");
        is_met &= late.max() <= STOP_TARGET_MS;
    }

    let mut delay = Samples::default();
    let versions = [(example_guest("markdown").display().to_string(), "<p>new</p>\n"), (puppet(), "new")];
    for (component, result) in versions.iter().cycle().take(ROUNDS) {
        std::fs::read_dir(elsewhere.join("cache"))
            .unwrap()
            .for_each(|file| std::fs::remove_file(file.unwrap().path()).unwrap());
        site.ok(&["deploy", component, "--type", "work"]);
        let deployed = Instant::now();
        assert_eq!(site.ok(&["enqueue", "work", "new", "--wait"]), *result);
        delay.add(deployed.elapsed().as_secs_f64() * 1000.0);
    }
    println!(
        "From a deploy to its first result on a daemon that must compile it, in ms:\n  {:<20}{delay}",
        ""
    );
    is_met && delay.max() <= DEPLOY_TARGET_MS
}
