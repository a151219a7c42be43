//! Which daemon runs which jobs, and what an autoscaler is told.

use jobcell_test_support::wait_until;
use serde_json::Value;

use crate::{
    api::{get, token},
    site::{Site, assert_contains},
};

#[test]
fn a_daemon_runs_only_the_queues_that_it_takes_and_why_says_when_none_does() {
    let site = Site::new();
    site.ok(&["tenant", "create", "acme"]);
    for job_type in ["mail", "video/hd"] {
        site.deploy_puppet(job_type, &["--all-tenants"]);
    }
    let enqueue = |tenant, job_type| site.enqueue_with(job_type, "", &["--tenant", tenant]);
    let (own, video, foreign) =
        (enqueue("default", "mail"), enqueue("default", "video/hd"), enqueue("acme", "mail"));
    let state = |tenant, id: &str| site.json(&["job", id, "--tenant", tenant])["state"].take();

    site.ok(&["serve", "--until-idle", "--except", "ac*,*/video*"]);
    assert_eq!(
        [state("default", &own), state("default", &video), state("acme", &foreign)],
        ["done", "ready", "ready"]
    );

    let daemon = site.serve(&["--only", "acme"]);
    wait_until("the tenant's job", || state("acme", &foreign) == "done" && daemon.is_ready());
    wait_until("why to say so", || {
        site.ok(&["why", &video]).contains("no daemon that is up takes the jobs of default/video/hd")
    });
    let excluded = |tenant| site.ok(&["status", "--tenant", tenant]).contains("(no daemon takes it)");
    assert_eq!(["default", "acme"].map(excluded), [true, false]);
    assert_contains(&site.ok(&["daemons"]), &["--only acme"]);

    let token = token(&site, "default", "metrics");
    let backlog = |query: &str| {
        let reply: Value =
            serde_json::from_str(&get(&daemon, &format!("/v1/backlog-age{query}"), Some(&token)).1).unwrap();
        (reply["ready"].as_u64().unwrap(), reply["seconds"].as_f64().unwrap() > 0.0)
    };
    enqueue("default", "unhandled");
    assert_eq!(["", "?only=*/video*", "?except=default"].map(backlog), [(1, true), (1, true), (0, false)]);
    assert_contains(&get(&daemon, "/metrics", Some(&token)).1, &["jobcell_backlog_age_seconds 0"]);
    site.ok(&["pause", "video/hd"]);
    assert_eq!(backlog(""), (0, false));

    assert_contains(&site.run(&["serve", "--only", "acme/"]).stderr, &["TENANT/TYPE"]);
}
