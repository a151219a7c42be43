//! Each step's attempts, what a failure raises, and the limits.

use jobcell_test_support::{HttpMock, wait_for, wait_until};
use serde_json::{Value, json};

use super::{ended, failure, id, result, start, steps};
use crate::site::{assert_contains, causes};

#[test]
fn each_step_has_the_attempts_and_the_timeout_for_itself() {
    // A retry that is due at once stays in the job's attempt, whose failures then lack the step's.
    let (site, _daemon) = start(&["--max-attempts", "3", "--timeout", "1500ms", "--backoff", "400ms"]);
    let slow = "repeat 4 run slow pause 500";
    let job = ended(
        &site,
        &format!("run a add n, fail 3, attempt; run b add n, panic 3; run c spin 2; {slow}; attempt"),
    );
    assert_eq!(job["result"], "3 1", "{job}");
    assert!(steps(&job).starts_with("a:done:3 b:done:3 c:done:2 slow:done:1"), "{job}");
    assert_eq!(causes(&job), ["error", "error", "trap", "trap", "timeout"]);
    assert_eq!(site.ok(&["state", "get", "n"]), "2");
}

#[test]
fn a_step_that_fails_for_good_raises_in_the_handler_however_it_fails() {
    let (site, _daemon) = start(&["--max-attempts", "2", "--timeout", "1s"]);
    for (action, cause, text) in
        [("fail", "error", "as told"), ("panic", "trap", "as told"), ("spin", "timeout", "ran past")]
    {
        assert_contains(
            &result(&site, &format!("try run ship {action} or run refund say undone")),
            &["undone[the step `ship` failed", text],
        );
        let job = ended(&site, &format!("run ship {action}"));
        assert_contains(&failure(&job), &[&format!("{cause}: the step `ship` failed"), text]);
        assert_eq!(steps(&job), "ship:failed:2");
    }
}

#[test]
fn each_failed_attempt_of_a_step_is_logged_once() {
    // Without a backoff, a step is retried in the instance that it has failed in.
    for backoff in ["0s", "20ms"] {
        let (site, daemon) = start(&["--max-attempts", "3", "--backoff", backoff]);
        ended(&site, "run flaky fail 3; try run optional fail; run ship fail");
        let expected =
            ["flaky 1", "flaky 2", "optional 1", "optional 2", "optional 3", "ship 1", "ship 2", "ship 3"];
        let logged = wait_for("the log", || {
            let step =
                |entry: &Value| entry["message"].as_str().unwrap().split('`').nth(1).unwrap().to_owned();
            let entries = site.json_lines(&["logs"]);
            let logged = Vec::from_iter(entries.iter().map(|it| format!("{} {}", step(it), it["attempt"])));
            logged.contains(&"ship 3".into()).then_some(logged)
        });
        assert_eq!(logged, expected, "with a backoff of {backoff}");
        let lines = || daemon.log().matches("attempt failed").count();
        wait_until("the daemon's log", || lines() >= expected.len());
        assert_eq!(lines(), expected.len());
    }
}

#[test]
fn a_step_s_failure_is_logged_although_the_handler_hides_it_or_is_cancelled() {
    let (site, _daemon) = start(&["--max-attempts", "1", "--timeout", "1h"]);
    assert_eq!(failure(&ended(&site, "hide run ship fail")), "rejected: hidden");
    let id = site.enqueue("flow", "try run optional fail; run slow pause 3000000");
    wait_until("the next step", || steps(&site.job(&id)).contains("slow:running"));
    site.ok(&["cancel", &id]);
    wait_until("the log", || site.ok(&["logs"]).contains("the step `optional` failed"));
    assert_contains(&site.ok(&["logs"]), &["the step `ship` failed", "hidden"]);
}

#[test]
fn retry_continues_from_the_failed_step() {
    let (site, _daemon) = start(&[]);
    let job = ended(
        &site,
        "try run optional fail; run charge add n; undo run ship fail-unless fixed with run refund add refunds",
    );
    assert_eq!(failure(&job), "rejected: the step `ship` failed: not yet");
    site.ok(&["retry", id(&job)]);
    site.wait_for_state(id(&job), "abandoned");
    site.ok(&["config", "set", "fixed", "yes", "--type", "flow"]);
    site.ok(&["retry", id(&job)]);
    assert_eq!(
        steps(&site.wait_for_state(id(&job), "done")),
        "optional:failed:5 charge:done:1 ship:done:1 refund:done:1"
    );
    assert_eq!(["n", "refunds"].map(|key| site.ok(&["state", "get", key])), ["1", "1"]);
}

#[test]
fn a_step_s_retry_is_explained_and_can_be_promoted_and_a_snooze_uses_no_attempt() {
    let server =
        HttpMock::start(|_, earlier| (if earlier < 7 { "429 Busy" } else { "200 OK" }, "ready".into()));
    let (site, _daemon) = start(&["--backoff", "1h", "--allow-http", &server.url()]);
    let id = site.enqueue("flow", "run pay fail 2");
    assert_eq!(steps(&site.wait_for_state(&id, "delayed")), "pay:retrying:1");
    assert_contains(&site.ok(&["why", &id]), &["the next attempt of the step `pay`", "promote"]);
    site.ok(&["promote", &id]);
    site.wait_for_state(&id, "done");
    assert_eq!(steps(&ended(&site, &format!("run poll GET {}", server.url()))), "poll:done:1");
}

#[test]
fn nothing_with_an_effect_works_outside_a_step() {
    let server = HttpMock::start(|_, _| ("200 OK", String::new()));
    let (site, _daemon) = start(&["--max-attempts", "1", "--allow-children", "--allow-http", &server.url()]);
    let get = format!("GET {}", server.url());
    for (action, what) in [
        (&*get, "HTTP"),
        ("add n", "the state"),
        ("child flow", "child jobs"),
        ("sql x", "a connection"),
        ("mail x", "mail"),
    ] {
        assert_contains(
            &failure(&ended(&site, &format!("run a; {action}"))),
            &[&format!("used {what} outside a step"), "`steps.run`"],
        );
    }
    assert!(server.requests().is_empty());
}

#[test]
fn each_limit_names_its_step_and_the_fix() {
    let (site, _daemon) = start(&["--memory", "256MiB"]);
    let limits = [
        ("run report big 1048577", ["the step `report`", "1 MiB; write the data to /out"]),
        ("run report big 20000000", ["the step `report`", "1 MiB; write the data to /out"]),
        ("repeat 70 run page big 1000000", ["the step `page` (number 68)", "64 MiB; have steps return less"]),
        ("run outer nest", ["the step `inner` is inside the step `outer`", "move it out"]),
        ("repeat 25001 sleep nap 0", ["`nap` (number 25001)", "let child jobs"]),
        ("map all flow 10001", ["the step `all` has 10001 children", "split it"]),
        ("call next a\u{1}b", ["the step `next`", "job type"]),
        ("run", ["cannot be a step's name", "use 1 to 200 bytes"]),
    ];
    for (code, parts) in limits {
        let job = ended(&site, code);
        assert_contains(&failure(&job), &parts);
        assert_eq!(job["failures"].as_array().unwrap().len(), 1, "{code}");
    }
    site.ok(&["check"]);
}

#[test]
fn code_that_no_longer_matches_its_journal_is_stopped_and_can_be_mended() {
    let (site, _daemon) = start(&[]);
    site.ok(&["config", "set", "old", "1", "--type", "flow"]);
    let ids = ["if-config old run extra; wait go", "if-config old run a; sleep a 0; wait go"]
        .map(|code| site.enqueue("flow", code));
    site.wait_for_count("flow", "waiting", 2);
    site.ok(&["config", "unset", "old", "--type", "flow"]);
    for (id, part) in
        ids.iter().zip(["it does not get to the step `extra`", "the step `a` was a run, and is now a sleep"])
    {
        site.ok(&["signal", id, "go"]);
        assert_contains(
            &failure(&site.wait_for_state(id, "abandoned")),
            &["no longer matches", part, "undo the change"],
        );
    }
    site.ok(&["config", "set", "old", "1", "--type", "flow"]);
    site.ok(&["retry", "--type", "flow"]);
    site.wait_for_count("flow", "done", 2);
}

#[test]
fn steps_need_their_flag_and_a_fresh_instance() {
    let (site, _daemon) = start(&["--max-attempts", "1"]);
    assert_contains(&site.refused(&["handler", "set", "flow", "--reuse"]), &["do not combine"]);
    site.ok(&["handler", "set", "flow", "--allow-steps=false"]);
    let job = ended(&site, "run a");
    assert_contains(&failure(&job), &["deploy it with --allow-steps"]);
    assert_eq!(job["steps"], json!(null));
}

#[test]
fn a_tenant_s_quota_stops_a_journal_and_the_run_goes_on_once_it_is_raised() {
    let (site, _daemon) = start(&["--max-attempts", "1"]);
    site.ok(&["tenant", "set", "default", "--max-stored", "100KiB"]);
    let job = ended(&site, "repeat 5 run page add n, big 40000");
    assert_contains(&failure(&job), &["the step `page` (number 3) failed", "max_stored_bytes"]);
    site.ok(&["tenant", "set", "default", "--max-stored", "1MiB"]);
    site.ok(&["retry", id(&job)]);
    site.wait_for_state(id(&job), "done");
    assert_eq!(site.ok(&["state", "get", "n"]), "5");
}
