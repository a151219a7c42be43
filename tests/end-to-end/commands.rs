//! A job's life, as the commands show it.

use serde_json::json;

use crate::site::{BINARY, Site, assert_contains, causes};

#[test]
fn a_trap_releases_the_job_and_the_next_attempt_succeeds() {
    let site = Site::new();
    site.deploy_puppet("work", &["--backoff", "300ms"]);
    let enqueued = site.json(&["enqueue", "work", "panic-until 2"]);
    assert_eq!(enqueued["duplicate"], false);
    site.ok(&["serve", "--until-idle"]);

    let job = site.job(enqueued["id"].as_str().unwrap());
    let plain = ["tenant", "type", "state", "attempts", "result"].map(|field| job[field].clone());
    assert_eq!(json!(plain), json!(["default", "work", "done", 2, "panic-until 2"]));
    assert_eq!(causes(&job), ["trap"]);
    let times =
        [&job["enqueued_at"], &job["failures"][0]["failed_at"], &job["started_at"], &job["finished_at"]];
    assert!(
        times.iter().all(|time| time.as_str().unwrap().len() == "2026-01-01T00:00:00.000Z".len()),
        "{job}"
    );
    let times = times.map(|time| time.as_str().unwrap().parse::<jiff::Timestamp>().unwrap().as_millisecond());
    assert!(times.is_sorted() && times[2] - times[1] >= 300, "{job}");

    let mut status = site.json(&["status"]);
    assert_eq!(status["handler"].take().as_str().unwrap().len(), 64);
    let expected = json!({"tenant": "default", "type": "work", "source": null, "handler": null,
        "ready": 0, "delayed": 0, "waiting": 0, "claimed": 0, "abandoned": 0, "done": 1,
        "paused": false, "tenant_paused": false, "type_paused": false, "suspended": false, "excluded": false,
        "failures_in_a_row": 0, "oldest_ready_ms": null});
    assert_eq!(status, expected);
}

#[test]
fn a_job_that_always_traps_is_abandoned_and_can_be_retried() {
    let site = Site::new();
    site.deploy_puppet("work", &["--max-attempts", "2", "--backoff", "1ms"]);
    let _daemon = site.serve(&[]);
    let error = site.refused(&["enqueue", "work", "panic-until 3", "--wait"]);
    assert_contains(&error, &["abandoned at attempt 2 (trap)", "too early", "puppet::crash"]);
    site.refused(&["enqueue", "work", "panic-until 3", "--wait"]);

    let abandoned = site.json_lines(&["jobs", "--type", "work", "--state", "abandoned"]);
    let id = abandoned[0]["id"].as_str().unwrap();
    assert_contains(&site.ok(&["jobs", "--type", "work", "--state", "abandoned"]), &[id, "trap: "]);
    assert_contains(
        &site.ok(&["job", id, "--payload"]),
        &["abandoned", "panic-until 3", "attempt 2 failed (trap)"],
    );

    site.deploy_puppet("work", &["--max-attempts", "3", "--backoff", "1ms"]);
    assert_eq!(site.ok(&["retry", id]), "retried 1 job\n");
    assert_eq!(causes(&site.wait_for_state(id, "done")), ["trap"; 4]);
    assert_contains(&site.refused(&["retry", id]), &["is done, and only an abandoned job"]);
    assert_eq!(site.json(&["retry", "--type", "work"]), json!({"retried": 1}));
    site.wait_for_count("work", "done", 2);
}

#[test]
fn a_handler_can_postpone_or_reject_its_job() {
    let site = Site::new();
    site.deploy_puppet("work", &[]);
    let ids =
        ["snooze 3600000", "retry-after 3600000", "abandon no"].map(|payload| site.enqueue("work", payload));
    let _daemon = site.serve(&[]);
    for (id, (state, attempts, failed)) in
        ids.iter().zip([("delayed", 0, ""), ("delayed", 1, "error"), ("abandoned", 1, "rejected")])
    {
        let job = site.wait_for_state(id, state);
        assert_eq!((&job["attempts"], causes(&job).concat().as_str()), (&json!(attempts), failed));
    }
}

#[test]
fn delays_duplicates_and_roots_work_from_the_command_line() {
    let site = Site::new();
    site.deploy_puppet("work", &[]);
    let enqueue = |flags: &[&str]| site.json(&[&["enqueue", "work", "x"], flags].concat());
    let state = |enqueued: &serde_json::Value| site.job(enqueued["id"].as_str().unwrap())["state"].clone();

    let (twin, once) = (enqueue(&["--dedup", "d"]), enqueue(&["--idempotency-key", "k"]));
    assert_eq!(enqueue(&["--dedup", "d"]), json!({"id": twin["id"], "duplicate": true}));
    let root = |time, more: &[&str]| enqueue(&[&["--root", "r", "--root-time", time], more].concat());
    let rooted = [
        root("2026-01-01T00:00:00Z", &[]),
        root("2026-01-01T00:00:00Z", &["--leaf"]),
        root("2026-01-02T01:00:00+01:00", &[]),
        root("2026-01-03T00:00:00Z", &["--leaf"]),
    ];
    let delayed = enqueue(&["--delay", "1500ms"]);
    site.ok(&["serve", "--until-idle"]);

    assert_eq!(json!(rooted.each_ref().map(state)), json!(["superseded", "superseded", "done", "done"]));
    let delayed = site.job(delayed["id"].as_str().unwrap());
    let time =
        |field: &str| delayed[field].as_str().unwrap().parse::<jiff::Timestamp>().unwrap().as_millisecond();
    assert!(time("started_at") - time("enqueued_at") >= 1500, "{delayed}");
    assert_eq!(enqueue(&["--dedup", "d"])["duplicate"], false);
    assert_eq!(enqueue(&["--idempotency-key", "k"]), json!({"id": once["id"], "duplicate": true}));
}

#[test]
fn wait_gives_exact_bytes_to_a_pipe_and_safe_text_to_a_terminal() {
    let site = Site::new();
    site.deploy_puppet("work", &["--keep-results", "0"]);
    let _daemon = site.serve(&[]);
    let bytes: Vec<u8> = (0..=255).cycle().take(8 << 20).collect();
    let ran = site.run(&["enqueue", "work", &format!("@{}", site.write("payload", &bytes)), "--wait"]);
    assert!(ran.stdout == bytes, "{}", ran.stderr);

    site.write("escape", "\x1b[2Jcleared");
    let on_terminal = ["-qec", &format!("'{BINARY}' enqueue work - --wait < escape"), "/dev/null"];
    assert_eq!(site.spawn(&mut site.command("script", &on_terminal)).finish().ok(), "\\u001b[2Jcleared\r\n");
}

#[test]
fn check_fails_on_a_damaged_queue() {
    let site = Site::new();
    site.enqueue("work", "");
    assert_eq!(site.ok(&["check"]), "checked 1 queue: no invariant is broken\n");
    site.redis().run(&["DEL", &site.redis().keys("*h-data")[0]]);
    let ran = site.run(&["check"]);
    assert_contains(&String::from_utf8_lossy(&ran.stdout), &["default/work: ", "has no h-data entry"]);
    ran.refused();
}

#[test]
fn wrong_usage_exits_with_2() {
    let site = Site::new();
    for arguments in [
        &["frobnicate"][..],
        &["enqueue", "work", "--delay", "soon"],
        &["enqueue", "work", "--leaf"],
        &["enqueue", &"x".repeat(129)],
        &["retry"],
        &["status", "--token", "ignored without --url"],
        &["token", "create", "--scope", "everything"],
        &["status", "--redis", &site.redis().url(), "--url", &site.redis().url()],
    ] {
        assert_eq!(site.run(arguments).status, Some(2), "{arguments:?}");
    }
}
