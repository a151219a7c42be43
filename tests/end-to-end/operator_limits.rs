//! What the operator sets for a tenant's type, what a deploy says that it changed, and a tenant's end.

use jobcell_test_support::{wait_for, wait_until};
use serde_json::json;

use crate::site::{Site, assert_contains, below, puppet};

#[test]
fn the_operator_s_limit_holds_until_the_operator_lifts_it() {
    let site = Site::new();
    site.ok(&["tenant", "create", "acme"]);
    let token = site.line(&["token", "create", "--scope", "admin", "--tenant", "acme"]);
    let daemon = site.serve(&[]);
    let tenant = |arguments: &[&str]| site.run_as(&daemon, &token, arguments);
    let deploy = || tenant(&["deploy", &puppet(), "--type", "work", "--rate", "1000/1s"]).ok();
    deploy();
    site.ok(&["handler", "set", "work", "--rate", "2/1h", "--tenant", "acme"]);

    for looser in ["none", "3/1h", "2/1m"] {
        assert_contains(
            &tenant(&["handler", "set", "work", "--rate", looser]).refused(),
            &["the operator has limited"],
        );
    }
    tenant(&["handler", "set", "work", "--rate", "1/1h", "--concurrency", "5"]).ok();
    tenant(&["handler", "remove", "work"]).ok();
    assert_contains(&deploy(), &["the operator's limit still holds: rate 2/1h"]);
    site.flood("acme", "work", "", 5);
    site.wait_for_count("work", "done", 2);
    let waiting = &site.column(&["jobs", "--type", "work", "--state", "ready", "--tenant", "acme"], "id")[0];
    assert_contains(&tenant(&["why", waiting]).ok(), &["rate of 2/1h", "the operator's"]);
    assert_contains(&tenant(&["tenant", "show", "acme"]).ok(), &["work: rate 2/1h"]);

    site.ok(&["handler", "set", "work", "--rate", "none", "--tenant", "acme"]);
    site.wait_for_count("work", "done", 5);
}

#[test]
fn the_operator_s_limits_for_each_key_hold_too() {
    let site = Site::new();
    site.ok(&["tenant", "create", "acme"]);
    let token = site.line(&["token", "create", "--scope", "admin", "--tenant", "acme"]);
    let daemon = site.serve(&[]);
    let tenant = |arguments: &[&str]| site.run_as(&daemon, &token, arguments);
    let deploy = || tenant(&["deploy", &puppet(), "--type", "work", "--key-concurrency", "9"]).ok();
    deploy();
    site.ok(&["handler", "set", "work", "--key-rate", "1/1m", "--key-concurrency", "2", "--tenant", "acme"]);
    for [flag, looser] in [["--key-rate", "none"], ["--key-concurrency", "3"]] {
        assert_contains(&tenant(&["handler", "set", "work", flag, looser]).refused(), &["for each key"]);
    }
    deploy();
    let limits = || {
        let shown = site.json(&["handler", "show", "work", "--tenant", "acme"]);
        json!([shown["key_concurrency"], shown["key_rate"]])
    };
    assert_eq!(limits(), json!([2, "1/1m"]));
    site.ok(&[
        "handler",
        "set",
        "work",
        "--key-rate",
        "none",
        "--key-concurrency",
        "none",
        "--tenant",
        "acme",
    ]);
    deploy();
    assert_eq!(limits(), json!([9, null]));
}

#[test]
fn a_deleted_tenant_s_final_usage_has_the_job_that_has_just_ended() {
    let site = Site::new();
    site.ok(&["tenant", "create", "acme"]);
    site.deploy_puppet("work", &["--tenant", "acme"]);
    let _daemon = site.serve(&[]);
    site.ok(&["enqueue", "work", "--wait", "--tenant", "acme"]);
    assert_eq!(site.json(&["tenant", "delete", "acme"])["usage"][0]["jobs"], 1);
}

#[test]
fn a_handler_for_all_tenants_is_limited_for_one_and_listed_for_each() {
    let site = Site::new();
    site.ok(&["tenant", "create", "acme"]);
    site.deploy_puppet("shared", &["--all-tenants"]);
    site.deploy_puppet("own", &["--tenant", "acme"]);
    site.ok(&["handler", "set", "shared", "--concurrency", "2", "--tenant", "acme"]);
    let listed = |tenant, field| site.column(&["handler", "list", "--tenant", tenant], field);
    assert_eq!([listed("acme", "type"), listed("acme", "concurrency")], [["own", "shared"], ["null", "2"]]);
    assert_eq!(listed("default", "concurrency"), ["null"]);
}

#[test]
fn a_deploy_prints_the_settings_that_it_has_changed() {
    let site = Site::new();
    let deploy = |flags: &[&str]| site.ok(&[&["deploy", &puppet(), "--type", "work"], flags].concat());
    assert_eq!(deploy(&["--timeout", "5s"]).lines().count(), 1);
    site.ok(&["handler", "set", "work", "--rate", "10/1m"]);
    let changes = [
        "  timeout is now 30s; it was 5s",
        "  allow-state is now on; it was off",
        "  rate is now off; it was 10/1m",
    ];
    assert_eq!(Vec::from_iter(deploy(&["--allow-state"]).lines().skip(1)), changes);
    assert_eq!(deploy(&["--allow-state"]).lines().count(), 1);
    assert_contains(
        &deploy(&["--allow-state", "--memory", "64MiB", "--canary", "10%"]),
        &["memory is now 64.0 MiB"],
    );
}

#[test]
fn usage_has_slot_time_and_stored_bytes_and_a_deleted_tenant_leaves_only_its_bill() {
    let site = Site::new();
    site.ok(&["tenant", "create", "acme", "--max-cpu", "1m"]);
    site.deploy_puppet("work", &["--tenant", "acme"]);
    let daemon = site.serve(&[]);
    site.enqueue_with("work", &"x".repeat(50_000), &["--delay", "1h", "--tenant", "acme"]);
    for payload in ["sleep 300", "spin 30"] {
        site.ok(&["enqueue", "work", payload, "--wait", "--tenant", "acme"]);
    }
    wait_until("both to be charged", || site.used("acme", "jobs") == 2);
    let [cpu, slot, stored] =
        ["cpu_us", "slot_us", "peak_stored_bytes"].map(|figure| site.used("acme", figure));
    assert!(slot >= cpu + 250_000 && stored >= 50_000, "{cpu} {slot} {stored}");
    assert_contains(&site.ok(&["tenant", "show", "acme"]), &["of 1m in this 1h; it resets at"]);

    let token = site.line(&["token", "create", "--scope", "metrics"]);
    let metrics = || {
        let header = format!("Authorization: Bearer {token}");
        site.spawn(&mut site.command("curl", &["-sf", "-H", &header, &format!("{}/metrics", daemon.url())]))
            .finish()
            .ok()
    };
    let code = || below(&site.path().join("data/cache"), 1).into_iter().filter(|path| path.is_file()).count();
    assert!(metrics().contains("acme") && code() > 0);
    let bill = site.json(&["tenant", "delete", "acme"])["usage"].take();
    assert_eq!(
        json!(bill.as_array().unwrap().iter().map(|day| day["slot_us"].as_u64().unwrap()).sum::<u64>()),
        slot
    );
    wait_for("its metrics and its code to go", || (!metrics().contains("acme") && code() == 0).then_some(()));
}
