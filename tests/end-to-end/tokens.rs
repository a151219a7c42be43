//! What a token's scopes, types and expiry let it do, and what a tenant is told.

use jobcell_test_support::{wait_for, wait_until};
use serde_json::{Value, json};

use crate::site::{Site, assert_contains, puppet};

fn site() -> Site {
    let site = Site::new();
    site.ok(&["tenant", "create", "acme"]);
    site
}

fn token(site: &Site, flags: &[&str]) -> String {
    site.line(&[&["token", "create", "--tenant", "acme"], flags].concat())
}

#[test]
fn a_token_has_a_name_and_a_last_use_and_cannot_outlive_its_expiry() {
    let site = site();
    let daemon = site.serve(&[]);
    let admin =
        token(&site, &["--scope", "admin", "--name", "CI of Acme", "--expires-at", "2100-01-01T00:00:00Z"]);
    let listed = || {
        site.json_lines(&["token", "list", "--tenant", "acme"])
            .into_iter()
            .find(|it| it["name"] == "CI of Acme")
            .unwrap()
    };
    assert_eq!(listed()["last_used_at"], Value::Null);
    let minted = site.run_as(&daemon, &admin, &["token", "create", "--scope", "read", "--json"]).ok();
    assert_eq!(serde_json::from_str::<Value>(&minted).unwrap()["expires_at"], "2100-01-01T00:00:00.000Z");
    assert!(listed()["last_used_at"].is_string());

    let brief = token(&site, &["--scope", "read", "--expires-in", "300ms"]);
    let refusal = wait_for("the expiry", || {
        Some(site.run_as(&daemon, &brief, &["status"])).filter(|ran| ran.status == Some(1))
    });
    assert_contains(&refusal.stderr, &["the token expired at"]);
}

#[test]
fn control_mends_its_tenant_s_jobs_and_does_no_more() {
    let site = site();
    site.deploy_puppet("work", &["--tenant", "acme"]);
    site.ok(&["schedule", "set", "s", "--type", "other", "--cron", "@yearly", "--tenant", "acme"]);
    let daemon = site.serve(&[]);
    let control = token(&site, &["--scope", "control"]);
    let [abandoned, delayed] = [["abandon", "0s"], ["x", "1h"]]
        .map(|[payload, delay]| site.enqueue_with("work", payload, &["--delay", delay, "--tenant", "acme"]));
    site.wait_for_count("work", "abandoned", 1);
    let allowed: [&[&str]; 9] = [
        &["pause", "work"],
        &["retry", &abandoned],
        &["promote", &delayed],
        &["cancel", &delayed],
        &["cancel", "--type", "work"],
        &["pause", "--all"],
        &["resume", "work"],
        &["schedule", "pause", "s"],
        &["schedule", "run", "s"],
    ];
    for arguments in allowed {
        site.run_as(&daemon, &control, arguments).ok();
    }
    let refused: [&[&str]; 5] = [
        &["token", "create", "--scope", "read"],
        &["purge", "--type", "work", "--state", "done"],
        &["enqueue", "work"],
        &["handler", "remove", "work"],
        &["state", "set", "k", "v"],
    ];
    for arguments in refused {
        assert_contains(
            &site.run_as(&daemon, &control, arguments).refused(),
            &["lacks the scope", "have an admin"],
        );
    }
}

#[test]
fn a_token_with_types_reaches_no_other_type_and_nothing_of_the_whole_tenant() {
    let site = site();
    let acme = |arguments: &[&str]| site.line(&[arguments, &["--tenant", "acme"]].concat());
    site.deploy_puppet("mine", &["--tenant", "acme", "--allow-state"]);
    site.deploy_puppet("theirs", &["--tenant", "acme"]);
    acme(&["schedule", "set", "theirs", "--type", "theirs", "--cron", "@yearly"]);
    let daemon = site.serve(&[]);
    let batch = acme(&["batch", "create"]);
    let theirs = acme(&["enqueue", "theirs", "abandon in private", "--batch", &batch]);
    wait_until("its failure to be logged", || acme(&["logs"]).contains("in private"));
    let limited = token(&site, &["--scope", "enqueue,read,control,deploy", "--type", "mine"]);
    let run = |arguments: &[&str]| site.run_as(&daemon, &limited, arguments);

    assert_eq!(run(&["enqueue", "mine", "hello", "--wait", "--batch", &batch]).ok(), "hello");
    run(&["deploy", &puppet(), "--type", "mine", "--allow-state"]).ok();
    let listings: [&[&str]; 6] = [
        &["status"],
        &["logs"],
        &["handler", "list"],
        &["schedule", "list"],
        &["jobs", "--batch", &batch],
        &["batch", "failures", &batch],
    ];
    for arguments in listings {
        assert!(!run(arguments).ok().contains("theirs"), "{arguments:?}");
    }
    assert_eq!(run(&["retry", "--batch", &batch]).ok(), "retried 0 jobs\n");
    let refused: [&[&str]; 19] = [
        &["enqueue", "theirs"],
        &["enqueue", "mine", "--follow-up", "theirs"],
        &["batch", "create", "--on-success", "theirs"],
        &["job", &theirs],
        &["why", &theirs],
        &["export", &theirs, "-o", "bug.job"],
        &["retry", &theirs],
        &["jobs", "--type", "theirs"],
        &["logs", "--type", "theirs"],
        &["pause", "--all"],
        &["handler", "show", "theirs"],
        &["handler", "set", "mine", "--allow-children"],
        &["deploy", &puppet(), "--type", "mine", "--allow-secrets", "*"],
        &["schedule", "run", "theirs"],
        &["schedule", "set", "theirs", "--type", "mine", "--cron", "@daily"],
        &["state", "list"],
        &["secret", "list"],
        &["usage"],
        &["connection", "list"],
    ];
    for arguments in refused {
        assert_contains(&run(arguments).refused(), &["the token is only for mine"]);
    }
    run(&["deploy", &puppet(), "--type", "mine"]).ok();
    assert_contains(&run(&["rollback", "mine"]).refused(), &["does not have --allow-state yet"]);
    assert_eq!(site.json(&["token", "list", "--tenant", "acme"])["types"], json!(["mine"]));
    assert_contains(
        &site.refused(&["token", "create", "--scope", "admin", "--type", "mine"]),
        &["a token with types"],
    );
}

#[test]
fn only_the_operator_s_own_tenant_is_told_what_ails_redis() {
    let site = site();
    let daemon = site.serve(&[]);
    let (tenant, own) =
        (token(&site, &["--scope", "enqueue"]), site.line(&["token", "create", "--scope", "enqueue"]));
    site.redis().run(&["CONFIG", "SET", "maxmemory", "1"]);
    assert_contains(&site.run_as(&daemon, &own, &["enqueue", "work"]).refused(), &["maxmemory"]);
    let refusal = site.run_as(&daemon, &tenant, &["enqueue", "work"]).refused();
    assert!(refusal.contains("tell the operator") && !refusal.contains("maxmemory"), "{refusal}");
    daemon.wait_for_log("a request has failed");
}
