//! Finding jobs, and mending those that were abandoned.

use jobcell_test_support::wait_until;
use serde_json::{Value, json};

use crate::{
    api::{bearer, send, token},
    site::{Site, assert_contains},
};

#[test]
fn jobs_are_found_by_text_key_cause_and_time_among_many() {
    let site = Site::new();
    site.deploy_puppet("work", &["--keep-payloads", "--max-attempts", "1"]);
    let done = site.enqueue("work", "print Order ZOË-7");
    let failed = site.enqueue_with("work", "panic out of paper", &["--idempotency-key", "k"]);
    site.ok(&["serve", "--until-idle"]);
    site.flood("default", "work", "other", 20_000);
    // As Python and PHP write it.
    let last = site.enqueue_with("work", r#"{"name": "zo\u00eb-7"}"#, &["--dedup", "k"]);
    let last_time = site.job(&last)["enqueued_at"].as_str().unwrap().to_owned();

    let found = |flags: &[&str]| site.column(&[&["jobs", "--type", "work"], flags].concat(), "id");
    assert_eq!(found(&["--text", "Zoë-7"]), [&*done, &last]);
    assert_eq!(found(&["--text", "panicked at"]), [&*failed]);
    assert_eq!(found(&["--key", "k"]), [&*failed, &last]);
    assert_eq!(found(&["--cause", "trap"]), [&*failed]);
    assert_eq!(found(&["--since", &last_time]), [&*last]);
    assert_eq!(found(&["--until", &last_time, "--text", "zoë"]), [&*done]);
    assert_contains(&site.ok(&["jobs", "--type", "work", "--key", "k"]), &["abandoned", "out of paper"]);

    let shown = site.json(&["job", &done, "--payload"]);
    assert_eq!(
        (&shown["payload"], &shown["result"]),
        (&json!("print Order ZOË-7"), &json!("print Order ZOË-7"))
    );
    site.ok(&["check"]);
}

#[test]
fn a_listing_goes_on_from_its_cursor_without_a_gap_or_a_repeat() {
    let site = Site::new();
    site.flood("default", "work", "many", 700);
    for filter in [&[][..], &["--text", "many"]] {
        let list = |more: &[&str]| site.run(&[&["jobs", "--type", "work"], filter, more].concat());
        let first = list(&["--limit", "130"]);
        let cursor = first.stderr.split_whitespace().last().unwrap().to_owned();
        let printed = first.ok() + &list(&["--limit", "1000", "--cursor", &cursor]).ok();
        let ids = printed.split_whitespace().filter(|word| word.starts_with("work."));
        assert_eq!(Vec::from_iter(ids), site.column(&["jobs", "--type", "work"], "id"));
    }
}

#[test]
fn abandoned_jobs_are_grouped_by_message_and_a_group_or_a_selection_is_acted_on() {
    let site = Site::new();
    site.deploy_puppet("work", &[]);
    let messages =
        ["order 7 got 503", "order a8f3 got 503", "order 404 got 503", "order 9 got 404", "no use"];
    let ids = messages.map(|message| site.enqueue("work", &format!("abandon {message}")));
    let (daemon, token) = (site.serve(&[]), bearer(&token(&site, "default", "admin")));
    site.wait_for_count("work", "abandoned", 5);
    site.ok(&["pause", "work"]);
    let call = |request: &str| serde_json::from_str::<Value>(&send(&daemon, request, &token, b"").1).unwrap();
    let counts = |query: &str| {
        let groups = call(&format!("GET /v1/queues/work/causes{query}"))["items"].take();
        Vec::from_iter(groups.as_array().unwrap().iter().map(|group| group["count"].as_u64().unwrap()))
    };
    assert_eq!((counts(""), counts("?by_message=true")), (vec![5], vec![3, 1, 1]));

    let chosen =
        serde_urlencoded::to_string([("ids", json!([ids[0], ids[4], ids[4], "other.1"]).to_string())])
            .unwrap();
    assert_eq!(call(&format!("POST /v1/queues/work/cancel?{chosen}"))["status"], 400);
    assert_eq!(call(&format!("POST /v1/queues/work/purge?state=abandoned&{chosen}"))["purged"], 2);
    assert_eq!(site.line(&["retry", "--type", "work", "--message", "order 55 got 503"]), "retried 2 jobs");
    assert_eq!(site.column(&["jobs", "--type", "work", "--state", "abandoned"], "id"), [&*ids[3]]);
    site.ok(&["check"]);
}

#[test]
fn a_queue_s_history_and_status_show_that_it_fails_until_a_job_is_done() {
    let site = Site::new();
    site.deploy_puppet("work", &["--backoff", "1h"]);
    let (daemon, token) = (site.serve(&[]), bearer(&token(&site, "default", "read")));
    site.flood("default", "work", "retry later", 4);
    wait_until("the status to say so", || site.json(&["status"])["failures_in_a_row"] == 4);
    assert_contains(&site.ok(&["status"]), &["(failing)"]);
    site.enqueue("work", "fine");
    wait_until("that to end", || site.json(&["status"])["failures_in_a_row"] == 0);

    for (period, count) in [("hour", 60), ("day", 48)] {
        let reply = send(&daemon, &format!("GET /v1/queues/work/history?period={period}"), &token, b"").1;
        let slots: Vec<Value> =
            serde_json::from_value(serde_json::from_str::<Value>(&reply).unwrap()["slots"].take()).unwrap();
        let sums = ["done", "attempts", "failures"]
            .map(|name| slots.iter().flat_map(|it| it[name].as_u64()).sum::<u64>());
        assert_eq!((slots.len(), sums), (count, [1, 5, 4]));
    }
}

#[test]
fn an_abandoned_job_and_a_bad_canary_each_enqueue_a_job_and_that_tells_nobody_more() {
    let site = Site::new();
    let told = ["--on-abandoned", "tell/é", "--on-rollback", "tell/é", "--max-attempts", "1"];
    site.deploy_puppet("work", &told);
    let _daemon = site.serve(&[]);
    let events = |count| {
        site.wait_for_count("tell/é", "ready", count);
        let payloads = site.column(&["jobs", "--type", "tell/é", "--payload"], "payload");
        serde_json::from_str::<Value>(payloads.last().unwrap()).unwrap()
    };
    let id = site.enqueue("work", "abandon no use");
    let failure = json!({ "cause": "rejected", "message": "no use" });
    assert_eq!(
        events(1),
        json!({ "event": "abandoned", "tenant": "default", "job": id, "failure": failure, "data": null })
    );
    site.ok(&["retry", &id]);
    assert_eq!(events(2)["job"], *id);

    site.deploy_puppet("work", &[&told[..], &["--canary", "100%", "--timeout", "1ms"]].concat());
    site.flood("default", "work", "sleep 50", 50);
    let event = events(3);
    assert_eq!(
        (&event["event"], &event["type"], &event["version"]),
        (&json!("rollback"), &json!("work"), &json!(2))
    );

    site.deploy_with_steps(
        "tell/é",
        &["--on-abandoned", "tell/é", "--max-attempts", "1", "--env", "CODE=fail"],
    );
    // The job of the rollback is an ordinary one, so it does tell.
    site.wait_for_count("tell/é", "abandoned", 4);
    site.ok(&["serve", "--until-idle"]);
    assert_eq!(site.count("tell/é", "abandoned"), 4);
    site.ok(&["check"]);
}
