//! A run stays on its version, until `migrate` moves it.

use serde_json::json;

use super::{failure, start, steps};
use crate::site::{Site, assert_contains};

fn deploy(site: &Site, code: &str, flags: &[&str]) {
    site.deploy_with_steps("flow", &[&["--env", &format!("CODE={code}")], flags].concat());
}

fn begin(site: &Site, flags: &[&str]) -> String {
    let id = site.enqueue_with("flow", "", flags);
    site.ok(&["serve", "--until-idle"]);
    id
}

fn finish(site: &Site, id: &str, flags: &[&str]) -> serde_json::Value {
    site.ok(&[&["signal", id, "go"], flags].concat());
    site.ok(&["serve", "--until-idle"]);
    site.json(&[&["job", id], flags].concat())
}

#[test]
fn a_version_is_kept_for_as_long_as_a_run_is_on_it() {
    for (deploy_flags, job_flags) in [(&[][..], &[][..]), (&["--all-tenants"], &["--tenant", "acme"])] {
        let site = Site::new();
        site.ok(&["tenant", "create", "acme"]);
        deploy(&site, "wait go; say old", deploy_flags);
        let id = begin(&site, job_flags);
        (0..12).for_each(|number| deploy(&site, &format!("say {number}"), deploy_flags));
        let versions = || site.json_lines(&[&["handler", "versions", "flow"], deploy_flags].concat());
        assert_eq!(versions().last().map(|it| [&it["version"], &it["runs"]]), Some([&json!(1), &json!(1)]));

        let job = finish(&site, &id, job_flags);
        assert_eq!((&job["result"], &job["version"]), (&json!("old"), &json!(1)));
        deploy(&site, "say last", deploy_flags);
        assert!(versions().iter().all(|it| it["version"] != 1));
        site.ok(&["check"]);
    }
}

#[test]
fn migrate_moves_the_runs_whose_journals_match_and_does_no_io() {
    let site = Site::new();
    deploy(&site, "run charge add n; run mail; wait go; say old", &["--allow-state"]);
    let id = begin(&site, &[]);
    let refusals = [
        ("run charge; wait go", "does not get to the step `mail`"),
        ("run charge; sleep mail 1; wait go", "`mail` was a run, and is now a sleep"),
        ("run charge; panic", "because it fails: panicked"),
    ];
    for (code, reason) in refusals {
        deploy(&site, code, &[]);
        let [report] = site.json_lines(&["migrate", "flow"]).try_into().unwrap();
        assert_eq!((&report["id"], &report["movable"]), (&json!(id), &json!(false)));
        assert_contains(report["reason"].as_str().unwrap(), &[reason]);
    }

    deploy(
        &site,
        "sleep new 0; run charge add n; run mail; wait go; run audit add audits, say new",
        &["--allow-state"],
    );
    assert_eq!(
        site.json(&["migrate", "flow", "--dry-run"]),
        json!({ "id": id, "version": 1, "movable": true, "reason": null })
    );
    assert_eq!(site.job(&id)["version"], 1);
    assert_eq!(site.ok(&["migrate", "flow"]), format!("moved {id}\n"));
    assert_eq!(
        (site.ok(&["migrate", "flow"]), steps(&site.job(&id))),
        (String::new(), "charge:done:1 mail:done:1 go:waiting:1".into())
    );
    let job = finish(&site, &id, &[]);
    assert_eq!((&job["result"], &job["version"]), (&json!("new"), &json!(5)));
    assert_eq!(["n", "audits"].map(|key| site.ok(&["state", "get", key])), ["1", "1"]);
    site.ok(&["check"]);
}

#[test]
fn migrate_goes_through_thousands_of_runs_once_each() {
    let site = Site::new();
    deploy(&site, "wait go", &[]);
    site.flood("default", "flow", "", 2500);
    site.ok(&["serve", "--until-idle"]);
    deploy(&site, "wait go; say new", &[]);
    for command in [&["migrate", "flow", "--dry-run"][..], &["migrate", "flow"]] {
        let mut ids = site.column(command, "id");
        assert_eq!(ids.len(), 2500);
        ids.sort();
        ids.dedup();
        assert_eq!(ids.len(), 2500);
    }
    assert_eq!(site.column(&["handler", "versions", "flow"], "runs"), ["2500", "0"]);
}

#[test]
fn a_run_whose_version_is_gone_is_abandoned_until_it_is_moved() {
    let site = Site::new();
    deploy(&site, "wait go; say old", &[]);
    let id = begin(&site, &[]);
    site.ok(&["handler", "remove", "flow"]);
    site.deploy_puppet("flow", &[]);
    assert_contains(&failure(&finish(&site, &id, &[])), &["began on version 1", "jobcell migrate flow"]);
    assert_contains(&site.refused(&["migrate", "flow"]), &["has no steps"]);
    deploy(&site, "wait go; say new", &[]);
    site.ok(&["migrate", "flow"]);
    site.ok(&["retry", &id]);
    site.ok(&["serve", "--until-idle"]);
    assert_eq!(site.job(&id)["result"], "new");
}

#[test]
fn a_run_that_a_canary_has_begun_stays_on_it_and_one_that_it_cannot_begin_falls_back() {
    let site = Site::new();
    deploy(&site, "wait go; say stable", &[]);
    deploy(&site, "wait go; say canary", &["--canary", "100%"]);
    let id = begin(&site, &[]);
    deploy(&site, "panic", &["--canary", "100%"]);
    let other = begin(&site, &[]);
    assert_eq!([&id, &other].map(|id| finish(&site, id, &[])["result"].clone()), ["canary", "stable"]);
}

#[test]
fn a_version_counts_no_run_whose_journal_has_gone_before_it() {
    let (site, _daemon) = start(&["--keep-results", "1"]);
    site.wait_for_state(&site.enqueue("flow", "sleep long 600000"), "delayed");
    site.enqueue_with("flow", "say later", &["--delay", "1h"]);
    site.ok(&["cancel", "--type", "flow", "--state", "delayed"]);
    assert_eq!(site.json(&["handler", "versions", "flow"])["runs"], 0);
}

#[test]
fn a_migration_s_replay_has_one_timeout_in_all() {
    let (site, _daemon) = start(&[]);
    site.wait_for_state(&site.enqueue("flow", "wait go"), "waiting");
    let code = format!("CODE={}wait go", "sleep a 1; pause 200; ".repeat(20));
    site.deploy_with_steps("flow", &["--timeout", "1s", "--env", &code]);
    assert_eq!(site.json(&["migrate", "flow", "--dry-run"])["movable"], false);
}
