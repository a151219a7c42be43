//! Sleeping, waiting and resuming.

use jobcell_test_support::wait_until;
use serde_json::json;

use super::{result, start, steps};
use crate::site::{Site, assert_contains};

#[test]
fn a_run_outlasts_its_daemon_and_no_finished_step_runs_again() {
    let (site, mut daemon) = start(&[]);
    let code = "run charge add charged, say 7; sleep cool-off 4000; wait approved; map labels flow 3 say L{}; run ship add shipped";
    let id = site.enqueue("flow", code);
    let sleeping = site.wait_for_state(&id, "delayed");
    assert_eq!(steps(&sleeping), "charge:done:1 cool-off:sleeping:1");
    daemon.process.kill();
    assert_contains(&site.ok(&["why", &id]), &["it sleeps in the step `cool-off` until"]);
    assert_contains(&site.refused(&["promote", &id]), &["a sleep cannot be cut short"]);
    assert_eq!(site.json(&["promote", "--type", "flow"])["promoted"], 0);

    site.ok(&["serve", "--until-idle"]);
    assert_eq!(
        (site.count("flow", "waiting"), site.column(&["jobs", "--type", "flow"], "state")),
        (1, vec!["waiting".into()])
    );
    assert_contains(&site.ok(&["why", &id]), &["waits for the signal `approved`"]);
    site.ok(&["check"]);
    site.ok(&["signal", &id, "approved", "yes"]);
    site.ok(&["serve", "--until-idle"]);

    let job = site.job(&id);
    assert_eq!((&job["result"], &job["version"]), (&json!("7 yes L0,L1,L2"), &json!(1)));
    assert_eq!(
        [0, 2, 3].map(|step| job["steps"][step]["result"].clone()),
        ["\"7\"", "yes", r#"["L0","L1","L2"]"#]
    );
    assert_eq!(["charged", "shipped"].map(|key| site.ok(&["state", "get", key])), ["1", "1"]);
    assert_contains(
        &site.ok(&["job", &id]),
        &["steps     charge    run    done      \"7\"", "approved  wait   done      yes"],
    );
    site.ok(&["check"]);
}

#[test]
fn early_signals_are_kept_in_order_and_a_key_drops_a_repeat() {
    let site = Site::new();
    let id = site.enqueue("flow", "wait go; wait other 0; wait go; wait go 0");
    for (payload, key, is_duplicate) in [("a", "1", false), ("again", "1", true), ("Zoë \"b\"", "2", false)]
    {
        assert_eq!(
            site.json(&["signal", &id, "go", payload, "--idempotency-key", key])["duplicate"],
            is_duplicate
        );
    }
    site.ok(&["signal", &id, "a/b c?", "unwanted"]);
    assert_eq!(site.job(&id)["signals"], json!(["go", "go", "a/b c?"]));
    site.deploy_with_steps("flow", &[]);
    site.ok(&["serve", "--until-idle"]);
    assert_eq!(site.job(&id)["result"], "a timeout Zoë \"b\" timeout");

    assert_contains(&site.refused(&["signal", &id, "go"]), &["takes no signal, because it has ended"]);
    assert_eq!(site.json(&["signal", &id, "go", "--idempotency-key", "2"])["duplicate"], true);
    assert_contains(&site.refused(&["signal", "flow.absent", "go"]), &["there is no job"]);
    site.deploy_puppet("plain", &[]);
    assert_contains(&site.refused(&["signal", &site.enqueue("plain", ""), "go"]), &["--allow-steps"]);
    let large = format!("@{}", site.write("large", vec![b'x'; (1 << 20) + 1]));
    assert_contains(&site.refused(&["signal", &id, "go", &large]), &["over the limit of 1.0 MiB"]);
}

#[test]
fn a_signal_that_comes_while_a_step_runs_beats_a_timeout_and_a_late_one_does_not() {
    let (site, mut daemon) = start(&[]);
    let id = site.enqueue("flow", "run slow pause 4000; wait go 0");
    wait_until("the step to show", || steps(&site.job(&id)) == "slow:running:1");
    site.ok(&["signal", &id, "go", "in time"]);
    assert_eq!(site.wait_for_state(&id, "done")["result"], "in time");

    let id = site.enqueue("flow", "wait go 4000; wait go");
    let due: jiff::Timestamp =
        site.wait_for_state(&id, "waiting")["steps"][0]["due_at"].as_str().unwrap().parse().unwrap();
    daemon.process.kill();
    wait_until("the timeout", || jiff::Timestamp::now() > due);
    site.ok(&["signal", &id, "go", "late"]);
    site.ok(&["serve", "--until-idle"]);
    assert_eq!(site.job(&id)["result"], "timeout late");
}

#[test]
fn the_clock_and_random_numbers_repeat_outside_steps_and_are_real_inside() {
    let (site, _daemon) = start(&[]);
    let code = "same a random; same b now; run c random; run d now; wait none 20; same e now; run f random; run g now; wait none 20";
    let [one, other] = [(); 2].map(|()| Vec::from_iter(result(&site, code).split(' ').map(String::from)));
    assert_eq!([&one[0], &one[1], &one[5]], ["same"; 3]);
    assert!(one[2] != one[6] && one[2] != other[2], "{one:?}");
    assert!(one[7].parse::<u64>().unwrap() >= one[3].parse::<u64>().unwrap() + 19_000, "{one:?}");
}

#[test]
fn what_is_printed_outside_a_step_is_logged_once() {
    let (site, _daemon) = start(&[]);
    result(
        &site,
        "print before; run a print inside; print between; wait none 1000; print after; wait none 20",
    );
    wait_until("the log", || site.ok(&["logs"]).contains("after"));
    assert_eq!(site.column(&["logs"], "output"), ["before\ninside\nbetween\n", "after\n"]);
}

#[test]
fn a_waiting_run_keeps_its_order_key_and_its_deadline_and_can_be_found_and_cancelled() {
    let (site, _daemon) = start(&[]);
    let first = site.enqueue_with("flow", "wait go", &["--order-key", "k"]);
    let second = site.enqueue_with("flow", "wait go", &["--order-key", "k"]);
    wait_until("the first to wait", || steps(&site.job(&first)) == "go:waiting:1");
    assert_eq!(site.column(&["jobs", "--type", "flow", "--order-key", "k"], "id"), [&*second, &first]);
    for code in ["wait go", "sleep long 100000"] {
        site.wait_for_state(&site.enqueue_with("flow", code, &["--expires-in", "1s"]), "expired");
    }
    assert_eq!(steps(&site.job(&second)), "");
    site.ok(&["cancel", &first]);
    assert_eq!(steps(&site.job(&first)), "go:unfinished:1");
    wait_until("the second to wait", || steps(&site.job(&second)) == "go:waiting:1");
    assert_eq!(site.json(&["cancel", "--type", "flow", "--state", "waiting"])["cancelled"], 1);
    site.ok(&["check"]);
}

#[test]
fn a_journal_counts_towards_the_quota_and_goes_with_its_result() {
    let (site, _daemon) = start(&[]);
    assert_eq!(result(&site, "repeat 40 run large big 900000; wait none 20; attempt").len(), 900_010);
    assert!(site.total("default", "stored_bytes") > 32 << 20);
    site.ok(&["purge", "--type", "flow", "--state", "done"]);
    wait_until("the journal to go", || site.total("default", "stored_bytes") == 0);
    assert_eq!(site.redis().keys("*h-steps"), [""; 0]);
}

#[test]
fn ten_thousand_steps_are_replayed_after_a_wait() {
    let (site, _daemon) = start(&[]);
    let job = super::ended(&site, "repeat 10000 run count add n; wait none 20; run read get n");
    assert_eq!((&job["result"], job["steps"].as_array().unwrap().len()), (&json!("timeout 10000"), 10_002));
    assert_contains(&site.ok(&["job", super::id(&job)]), &["9962 more"]);
}

#[test]
fn a_run_that_has_begun_is_not_superseded() {
    let (site, _daemon) = start(&[]);
    let run = site.enqueue_with(
        "flow",
        "run a; wait go; say whole",
        &["--root", "r", "--root-time", "2020-01-01T00:00:00Z"],
    );
    site.wait_for_state(&run, "waiting");
    site.ok(&["enqueue", "flow", "say newer", "--root", "r", "--wait"]);
    site.ok(&["signal", &run, "go"]);
    assert_eq!(site.wait_for_state(&run, "done")["result"], "whole");
}

#[test]
fn a_run_that_was_given_back_takes_no_new_payload() {
    let site = Site::new();
    site.deploy_with_steps("flow", &[]);
    let (mut daemon, debounce) = (site.serve(&["--grace", "10ms"]), ["--debounce", "d", "--delay", "1ms"]);
    let run = site.enqueue_with("flow", "run a; run b pause 20000", &debounce);
    wait_until("the first step", || steps(&site.job(&run)).starts_with("a:done"));
    daemon.stop();
    assert_eq!(site.job(&run)["state"], "ready");
    assert_ne!(site.enqueue_with("flow", "run a say new", &debounce), run);
}
