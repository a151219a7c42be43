//! Seeing, dropping and limiting the jobs of one order key.

use jiff::Timestamp;
use jobcell_queue::NewJob;
use jobcell_test_support::wait_until;
use serde_json::{Value, json};

use crate::site::{Site, assert_contains};

fn fill(site: &Site, key: &str, payload: &str, count: usize) {
    site.with_client(async |client| {
        let jobs = std::iter::repeat_n(NewJob::new(payload.to_owned()).order_key(key), count);
        client.queue("work").unwrap().enqueue_many(jobs).await.unwrap();
    });
}

fn of_key(site: &Site, key: &str) -> Vec<Value> {
    site.json_lines(&["jobs", "--type", "work", "--order-key", key])
}

fn time(job: &Value, field: &str) -> Timestamp {
    job[field].as_str().unwrap().parse().unwrap()
}

#[test]
fn a_job_shows_its_keys_before_and_after_it_has_ended() {
    let site = Site::new();
    site.deploy_puppet("work", &[]);
    let keys = ["--order-key", "kün\"de 7", "--dedup", "d", "--idempotency-key", "i", "--root", "r"];
    let ids = ["steps origin", "abandon"].map(|payload| {
        let keys = keys.map(|key| if key.len() == 1 { format!("{key} {payload}") } else { key.into() });
        (payload, site.enqueue_with("work", payload, &Vec::from_iter(keys.iter().map(String::as_str))))
    });
    for _ in ["before", "after"] {
        for (payload, id) in &ids {
            let job = site.job(id);
            let shown = ["order_key", "dedup", "idempotency_key", "root"]
                .map(|field| job[field].as_str().unwrap().to_owned());
            assert_eq!(
                shown,
                [keys[1].into(), format!("d {payload}"), format!("i {payload}"), format!("r {payload}")]
            );
        }
        site.ok(&["serve", "--until-idle"]);
    }
    assert_eq!(site.results("work"), [r#"(None, None, Some("kün\"de 7"))"#]);
}

#[test]
fn a_stuck_key_is_found_and_its_backlog_dropped_without_touching_others() {
    let site = Site::new();
    site.deploy_puppet("work", &["--backoff", "1h"]);
    for (key, count) in [("short", 3), ("stuck", 3000), ("long", 700)] {
        fill(&site, key, "retry their server is down", count);
    }
    let _daemon = site.serve(&[]);
    site.wait_for_count("work", "delayed", 3);
    let backlogs = site.json_lines(&["backlogs", "--type", "work", "--limit", "2"]);
    let rows =
        Vec::from_iter(backlogs.iter().map(|it| json!([it["order_key"], it["jobs"], it["first"]["state"]])));
    assert_eq!(rows, [json!(["stuck", 3000, "delayed"]), json!(["long", 700, "delayed"])]);
    assert_contains(&site.ok(&["backlogs", "--type", "work"]), &["short", "their server is down"]);
    assert_eq!(of_key(&site, "long").len(), 700);

    assert_eq!(site.json(&["cancel", "--type", "work", "--order-key", "stuck"])["cancelled"], 3000);
    assert_eq!(site.json(&["purge", "--type", "work", "--order-key", "long"])["purged"], 700);
    assert_eq!((of_key(&site, "long").len(), of_key(&site, "short").len()), (0, 3));
    assert!(site.json(&["purge", "--type", "work", "--order-key", "stuck"])["purged"].as_u64() > Some(0));
    assert_eq!((of_key(&site, "stuck").len(), site.count("work", "waiting")), (0, 2));
    site.ok(&["check"]);
}

#[test]
fn retry_takes_only_the_abandoned_jobs_of_one_key() {
    let site = Site::new();
    site.deploy_puppet("work", &[]);
    fill(&site, "a", "abandon", 3);
    fill(&site, "b", "abandon", 2);
    site.ok(&["serve", "--until-idle"]);
    assert_eq!(site.json(&["retry", "--type", "work", "--order-key", "a"])["retried"], 3);
    assert_eq!(["ready", "waiting", "abandoned"].map(|state| site.count("work", state)), [1, 2, 2]);
}

#[test]
fn a_key_s_concurrency_holds_over_the_fleet_and_through_a_kill() {
    let site = Site::new();
    site.deploy_puppet("work", &["--key-concurrency", "3"]);
    let [mut killed, _survivor] = [(); 2].map(|()| site.serve(&["--lease", "1s"]));
    fill(&site, "a", "sleep 60", 45);
    fill(&site, "b", "sleep 60", 45);
    wait_until("some to have run", || site.count("work", "done") > 10);
    killed.process.kill();
    site.wait_for_count("work", "done", 90);
    for key in ["a", "b"] {
        let jobs = of_key(&site, key);
        let running_at = |at| {
            jobs.iter().filter(|job| time(job, "started_at") <= at && at < time(job, "finished_at")).count()
        };
        assert_eq!(jobs.iter().map(|job| running_at(time(job, "started_at"))).max(), Some(3));
    }
    site.ok(&["check"]);
}

#[test]
fn a_key_at_its_rate_holds_up_no_other_and_uses_no_attempts() {
    let site = Site::new();
    site.deploy_puppet("work", &["--key-rate", "2/1h"]);
    let _daemon = site.serve(&[]);
    fill(&site, "greedy", "", 50);
    site.wait_for_count("work", "done", 2);
    (0..20).for_each(|key| fill(&site, &key.to_string(), "", 2));
    site.flood("default", "work", "no key", 10);
    site.wait_for_count("work", "done", 52);

    let held = &site.json(&["backlogs", "--type", "work"])["first"];
    assert_eq!((&held["order_key"], &held["attempts"]), (&json!("greedy"), &json!(0)));
    assert_contains(&site.ok(&["why", held["id"].as_str().unwrap()]), &["rate of 2/1h", "--key-rate"]);
    site.ok(&["handler", "set", "work", "--key-rate", "none"]);
    site.ok(&["promote", "--type", "work"]);
    site.wait_for_count("work", "done", 100);
    site.ok(&["check"]);
}
