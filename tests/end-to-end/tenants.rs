//! Tenants: their lives, tokens, quotas, usage and audit logs.

use jobcell_test_support::wait_until;
use serde_json::json;

use crate::{
    api::{bearer, get, send, token},
    site::{Site, assert_contains, causes, puppet},
};

/// A site whose commands act on the tenant `acme`, which has the handler `work`.
pub(crate) fn acme(ceilings: &[&str], flags: &[&str]) -> Site {
    let site = Site::new();
    site.ok(&[&["tenant", "create", "acme"], ceilings].concat());
    site.configure("tenant = 'acme'");
    site.deploy_puppet("work", flags);
    site
}

#[test]
fn a_deleted_tenant_leaves_nothing_and_its_running_jobs_stop() {
    let site = acme(&[], &["--allow-state", "--allow-children", "--timeout", "1h"]);
    let daemon = site.serve(&["--lease", "1s", "--concurrency", "1"]);
    let token = token(&site, "acme", "read");
    site.ok(&["config", "set", "a", "b", "--type", "work"]);
    site.set_secret("s", "hidden", &["--type", "work"]).ok();
    site.ok(&[
        "enqueue",
        "work",
        "steps set k v; children other 2",
        "--wait",
        "--root",
        "r",
        "--idempotency-key",
        "i",
    ]);
    site.refused(&["enqueue", "work", "abandon it", "--wait"]);
    site.wait_for_state(&site.enqueue("work", "spin"), "claimed");
    wait_until("usage to be stored", || site.used("acme", "jobs") == 1);

    site.configure("");
    site.ok(&["tenant", "delete", "acme"]);
    site.deploy_puppet("mine", &[]);
    site.ok(&["enqueue", "mine", "the one slot is free", "--wait"]);
    wait_until("later usage to be stored", || site.used("default", "jobs") == 1);
    for key in site.redis().keys("*").iter().filter(|key| !key.ends_with("default:l-audit")) {
        let dump: Vec<u8> = site.redis().query(&["DUMP", key]);
        assert!(!key.contains("acme") && !dump.windows(4).any(|bytes| bytes == b"acme"), "{key}");
    }
    assert_eq!(get(&daemon, "/v1/queues", Some(&token)).0, 401);
    site.ok(&["tenant", "create", "acme"]);
    let mut used = site.json(&["tenant", "show", "acme"])["used"].take();
    used.as_object_mut().unwrap().remove("cpu_resets_at");
    assert_eq!(
        used,
        json!({"cpu_ms": 0, "queued": 0, "stored_bytes": 0, "state_bytes": 0, "handlers": 0, "types": 0, "file_bytes": 0, "component_bytes": 0})
    );
    assert_contains(&site.refused(&["tenant", "delete", "default"]), &["always exists"]);
}

#[test]
fn a_suspended_tenant_s_tokens_are_refused_and_its_jobs_wait() {
    let site = acme(&[], &[]);
    let (daemon, token) = (site.serve(&[]), token(&site, "acme", "read"));
    site.ok(&["enqueue", "work", "--wait"]);
    site.ok(&["tenant", "suspend", "acme"]);
    assert_contains(&get(&daemon, "/v1/queues", Some(&token)).1, &["403", "is suspended"]);
    let held = site.enqueue("work", "");
    site.ok(&["serve", "--until-idle"]);
    assert_eq!(site.job(&held)["state"], "ready");
    assert_contains(&site.ok(&["tenant", "list"]), &["suspended"]);

    site.ok(&["tenant", "resume", "acme"]);
    site.wait_for_state(&held, "done");
    assert_eq!(get(&daemon, "/v1/queues", Some(&token)).0, 200);
}

#[test]
fn a_revoked_token_fails_at_once_and_the_audit_log_says_who_did_what() {
    let site = acme(&[], &[]);
    let (daemon, token) = (site.serve(&[]), token(&site, "acme", "admin"));
    let remote =
        |arguments: &[&str]| site.run(&[arguments, &["--url", &daemon.url(), "--token", &token]].concat());
    remote(&["deploy", &puppet(), "--type", "other"]).ok();
    remote(&["handler", "set", "other", "--timeout", "1s"]).ok();
    remote(&["queue", "delete", "other"]).ok();
    for forbidden in [
        &["tenant", "set", "acme", "--weight", "9"][..],
        &["tenant", "list"],
        &["handler", "remove", "work", "--all-tenants"],
    ] {
        assert_contains(&remote(forbidden).refused(), &["for the tenant `acme` only"]);
    }

    let id = site.json(&["token", "list"])["id"].clone();
    site.ok(&["token", "revoke", &token]);
    assert_contains(&remote(&["status"]).refused(), &["the token is not valid"]);
    let log: Vec<_> =
        site.json_lines(&["audit"]).iter().map(|entry| json!([entry["action"], entry["token"]])).collect();
    let expected = json!([
        ["revoke-token", null],
        ["delete-queue", id],
        ["change-handler", id],
        ["deploy", id],
        ["create-token", null],
        ["deploy", null]
    ]);
    assert_eq!(json!(log), expected);

    site.with_client(async |client| {
        for number in 0..1100 {
            client.tenant("acme").unwrap().audit(None, "test", &number.to_string()).await.unwrap();
        }
    });
    assert_eq!(site.json_lines(&["audit"]).len(), 1000);
}

#[test]
fn past_the_storage_quota_old_results_make_room_for_new_ones() {
    let site = acme(&["--max-stored", "50000"], &[]);
    site.flood("acme", "work", "return 10000", 200);
    let _daemon = site.serve(&[]);
    site.wait_for_count("work", "done", 200);
    site.ok(&["tenant", "set", "acme", "--max-stored", "10MB"]);
    assert_eq!(site.ok(&["enqueue", "work", "return 3", "--wait"]), "xxx");
    let stored = site.json(&["tenant", "show", "acme"])["used"]["stored_bytes"].as_u64().unwrap();
    // The results of the last exchange come on top of the quota.
    assert!((10_000..1_500_000).contains(&stored), "{stored}");
}

#[test]
fn past_a_quota_the_api_refuses_and_names_it() {
    let site =
        acme(&["--max-queued", "2", "--max-stored", "5000", "--max-handlers", "1"], &["--max-attempts", "1"]);
    let daemon = site.serve(&[]);
    let authorization = bearer(&token(&site, "acme", "enqueue"));
    let post = |query: &str, size| {
        send(&daemon, &format!("POST /v1/queues/{query}"), &authorization, &vec![b'x'; size])
    };

    assert_eq!([post("a/jobs", 1).0, post("b/jobs?delay=1h", 1).0], [200; 2]);
    assert_contains(&post("work/jobs", 1).1, &["429", "`max_queued` of 2"]);
    site.ok(&["queue", "delete", "a"]);

    // An abandoned job is no longer queued, but is still stored. So is a result.
    site.refused(&["enqueue", "work", &format!("abandon {}", "x".repeat(1000)), "--wait"]);
    site.wait_for_state(&site.enqueue("work", &"x".repeat(2000)), "done");
    assert_contains(&post("work/jobs", 1500).1, &["429", "`max_stored_bytes` of 5000"]);
    site.ok(&["queue", "delete", "work"]);
    assert_eq!(post("work/jobs?delay=1h", 4000).0, 200);

    assert_contains(&site.refused(&["deploy", &puppet(), "--type", "second"]), &["`max_handlers` of 1"]);
    site.ok(&["handler", "remove", "work"]);
    site.deploy_puppet("second", &[]);
    site.ok(&["tenant", "set", "acme", "--unset", "max-queued"]);
    assert_eq!(post("work/jobs", 1).0, 200);
    site.ok(&["check"]);
}

#[test]
fn a_deploy_can_ask_for_less_than_the_ceilings_but_never_more() {
    let site = acme(&["--max-memory", "32MiB", "--max-timeout", "10s"], &["--max-attempts", "1"]);
    let shown = site.json(&["handler", "show", "work"]);
    assert_eq!((&shown["memory_bytes"], &shown["timeout"]), (&json!(32 << 20), &json!("10s")));
    assert_contains(&site.refused(&["handler", "set", "work", "--memory", "33MiB"]), &["`max_memory_bytes`"]);
    assert_contains(
        &site.refused(&["deploy", &puppet(), "--type", "work", "--timeout", "11s"]),
        &["`max_timeout_ms`"],
    );

    let _daemon = site.serve(&[]);
    site.ok(&["enqueue", "work", "allocate 20", "--wait"]);
    site.ok(&["tenant", "set", "acme", "--max-memory", "16MiB"]);
    assert_eq!(causes(&site.wait_for_state(&site.enqueue("work", "allocate 20"), "abandoned")), ["memory"]);
}

#[test]
fn a_tenant_that_has_used_its_cpu_time_waits_for_more() {
    let site = acme(&["--max-cpu", "100ms", "--cpu-period", "300d"], &[]);
    let _daemon = site.serve(&[]);
    site.ok(&["enqueue", "work", "compute 300", "--wait"]);
    wait_until("the time to be charged", || site.used("acme", "cpu_us") > 100_000);
    let held = site.enqueue("work", "");
    site.ok(&["serve", "--until-idle"]);
    assert_eq!(site.job(&held)["state"], "ready");
    site.ok(&["tenant", "set", "acme", "--max-cpu", "1h"]);
    site.wait_for_state(&held, "done");
}

#[test]
fn usage_counts_each_tenant_s_jobs_cpu_and_memory() {
    let site = acme(&[], &["--backoff", "1ms"]);
    let odd = "a \"b\",=c";
    site.deploy_puppet(odd, &[]);
    for (job_type, payload) in
        [("work", "compute 200"), ("work", "panic-until 3"), ("work", "allocate 20"), (odd, "sleep 500")]
    {
        site.enqueue(job_type, payload);
    }
    site.ok(&["serve", "--until-idle"]);
    site.ok(&["queue", "delete", "work"]);

    let [sleeper, worker] = site.json_lines(&["usage"]).try_into().unwrap();
    let figure = |row: &serde_json::Value, name: &str| row[name].as_u64().unwrap();
    assert_eq!(
        [figure(&worker, "jobs"), figure(&worker, "attempts"), figure(&worker, "peak_memory_bytes") >> 20],
        [3, 5, 21]
    );
    assert!(
        figure(&worker, "cpu_us") > 150_000 && figure(&sleeper, "cpu_us") < 100_000,
        "{worker} {sleeper}"
    );
    let csv = site.ok(&["usage", "--csv"]);
    assert_contains(&csv, &["day,tenant,type,jobs,attempts,cpu_us,", r#","acme","a ""b"",=c",1,1,"#]);
    assert_eq!(site.ok(&["usage", "--csv", "--to", "2020-01-01"]).lines().count(), 1);
    assert_eq!(site.used("default", "attempts"), 0);
}
