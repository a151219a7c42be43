//! Runs, which are jobs with steps. `tests/guests/steps` has the language of the payloads.

mod children;
mod effects;
mod failures;
mod offline;
mod signals;
mod versions;

use serde_json::Value;

use crate::site::{Running, Site};

/// A daemon whose handler `flow` has steps and state, and retries at once.
fn start(flags: &[&str]) -> (Site, Running) {
    let site = Site::new();
    let backoff: &[&str] = if flags.contains(&"--backoff") { &[] } else { &["--backoff", "1ms"] };
    site.deploy_with_steps("flow", &[&["--allow-state"], backoff, flags].concat());
    let daemon = site.serve(&["--lease", "1s"]);
    (site, daemon)
}

fn ended(site: &Site, code: &str) -> Value {
    let ran = site.run(&["enqueue", "flow", code, "--wait", "--json"]);
    serde_json::from_slice(&ran.stdout).unwrap_or_else(|_| panic!("{ran:?}"))
}

#[track_caller]
fn result(site: &Site, code: &str) -> String {
    let job = ended(site, code);
    job["result"].as_str().unwrap_or_else(|| panic!("{job}")).into()
}

/// The last, as `CAUSE: MESSAGE`.
#[track_caller]
fn failure(job: &Value) -> String {
    assert_eq!(job["state"], "abandoned", "{job}");
    let last = job["failures"].as_array().unwrap().last().unwrap();
    format!("{}: {}", last["cause"].as_str().unwrap(), last["message"].as_str().unwrap())
}

/// Each as `NAME:STATE:ATTEMPTS`.
fn steps(job: &Value) -> String {
    let text = |it: &Value| format!("{}:{}:{}", it["name"], it["state"], it["attempts"]).replace('"', "");
    Vec::from_iter(job["steps"].as_array().into_iter().flatten().map(text)).join(" ")
}

fn id(job: &Value) -> &str {
    job["id"].as_str().unwrap()
}
