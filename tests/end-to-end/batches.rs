//! Finding, mending and reading a batch's jobs.

use jobcell_queue::NewJob;
use serde_json::{Value, json};

use crate::site::{Site, assert_contains};

/// `work` runs a batch's jobs. `next` and `success` follow it up, and return what they can read of it.
fn site() -> Site {
    let site = Site::new();
    site.deploy_puppet("work", &["--allow-children", "--max-attempts", "1"]);
    for job_type in ["next", "success"] {
        site.deploy_puppet(job_type, &[]);
        site.ok(&["config", "set", "read-batch", "yes", "--type", job_type]);
    }
    site
}

fn counts(site: &Site, batch: &str) -> Value {
    let batch = site.json(&["batch", "show", batch]);
    json!([batch["succeeded"], batch["failed"], batch["pending"], batch["finished_at"].is_string()])
}

#[test]
fn a_handler_fans_out_and_a_retry_mends_the_counts_and_runs_the_second_follow_up() {
    let site = site();
    let parent = site.enqueue("work", "steps fan-out work a,abandon-unless_fixed,c");
    site.ok(&["serve", "--until-idle"]);
    let given = site.line(&["job", &parent, "--result"]);
    let [first, failing, _, batch] = given.split(' ').collect::<Vec<_>>()[..] else { panic!("{given}") };
    assert_eq!(counts(&site, batch), json!([2, 1, 0, true]));
    assert_eq!(
        (site.results("next"), site.count("success", "done")),
        (vec![format!("a c | {failing}:abandoned")], 0)
    );
    for id in [first, failing] {
        let job = site.job(id);
        assert_eq!((&job["parent"], &job["batch"]), (&json!(parent), &json!(batch)));
    }
    assert_eq!(site.column(&["jobs", "--batch", batch], "state"), ["abandoned", "done", "done"]);
    assert_contains(&site.ok(&["batch", "failures", batch]), &[failing, "rejected", "fixed"]);

    assert_eq!(site.json(&["retry", "--batch", batch])["retried"], 1);
    assert_eq!(counts(&site, batch), json!([2, 0, 1, false]));
    site.ok(&["serve", "--until-idle"]);
    assert_eq!((counts(&site, batch), site.count("success", "done")), (json!([2, 1, 0, true]), 0));

    site.ok(&["config", "set", "fixed", "yes", "--type", "work"]);
    site.ok(&["retry", failing]);
    site.ok(&["serve", "--until-idle"]);
    assert_eq!(counts(&site, batch), json!([3, 0, 0, true]));
    assert_eq!(
        (site.results("success"), site.count("next", "done")),
        (vec!["a abandon-unless fixed c | ".into()], 1)
    );
    assert_eq!(site.column(&["batch", "results", batch], "result"), ["a", "abandon-unless fixed", "c"]);
    site.ok(&["check"]);
}

#[test]
fn an_attempt_that_fails_makes_no_batch_and_only_a_follow_up_can_read_one() {
    let site = site();
    let failed = site.enqueue("work", "steps fan-out work a,b; panic");
    let stranger = site.enqueue("next", r#"{"batch": "any"}"#);
    site.ok(&["handler", "set", "next", "--max-attempts", "1"]);
    site.ok(&["serve", "--until-idle"]);
    assert_eq!(
        (&site.job(&failed)["state"], site.json_lines(&["batch", "list"]).len()),
        (&json!("abandoned"), 0)
    );
    assert_contains(&site.ok(&["job", &stranger]), &["only the follow-up of a batch"]);
}

#[test]
fn cancelling_a_batch_takes_its_jobs_of_every_type_and_no_others() {
    let site = site();
    let batch = site.line(&["batch", "create", "--follow-up", "next", "--on-success", "success"]);
    let bystander = site.enqueue("other", "");
    for (job_type, flags) in [
        ("work", &["--delay", "1h"][..]),
        ("other", &[]),
        ("other", &["--order-key", "k"]),
        ("other", &["--order-key", "k"]),
    ] {
        site.enqueue_with(job_type, "", &[&["--batch", &batch], flags].concat());
    }
    site.ok(&["batch", "seal", &batch]);
    assert_contains(&site.refused(&["batch", "delete", &batch]), &["it has not finished"]);
    assert_eq!(site.json_lines(&["jobs", "--batch", &batch, "--type", "other"]).len(), 3);
    assert_eq!(site.line(&["cancel", "--batch", &batch, "--dry-run"]), "would cancel 4 jobs");
    assert_eq!(site.line(&["cancel", "--batch", &batch]), "cancelled 4 jobs");
    site.ok(&["serve", "--until-idle"]);
    assert_eq!(
        (site.results("next")[0].matches(":cancelled").count(), site.count("success", "done")),
        (4, 0)
    );
    assert_eq!(site.job(&bystander)["state"], "ready");
    assert_contains(&site.refused(&["cancel", "--batch", "unknown"]), &["there is no batch"]);
}

#[test]
fn a_follow_up_reads_more_results_than_the_type_keeps_and_deleting_the_batch_frees_them() {
    let site = site();
    site.ok(&["handler", "set", "work", "--keep-results", "0"]);
    let batch = site.line(&["batch", "create", "--on-success", "success"]);
    site.with_client(async |client| {
        let jobs = (0..5000).map(|number| NewJob::new(number.to_string()).batch(batch.parse().unwrap()));
        client.queue("work").unwrap().enqueue_many(jobs).await.unwrap();
    });
    site.ok(&["batch", "seal", &batch]);
    site.ok(&["serve", "--until-idle"]);
    let expected = Vec::from_iter((0..5000).map(|number| number.to_string()));
    assert_eq!(site.results("success"), [expected.join(" ") + " | "]);
    assert_eq!(site.column(&["batch", "results", &batch], "result"), expected);

    site.ok(&["queue", "delete", "success"]);
    assert!(site.total("default", "stored_bytes") > 100_000);
    site.ok(&["batch", "delete", &batch]);
    let _daemon = site.serve(&[]);
    jobcell_test_support::wait_until("its results to go", || site.total("default", "stored_bytes") == 0);
}
