//! A tenant's secrets, and rotating the key.

use std::{fs, os::unix::fs::PermissionsExt};

use jobcell_test_support::wait_until;
use serde_json::json;

use crate::site::{BINARY, Ran, Running, SECRET_KEY, Site, assert_contains};

const NEW_KEY: &str = "fedcba9876543210fedcba9876543210fedcba9876543210fedcba9876543210";

fn start_with(site: &Site, keys: &str, arguments: &[&str]) -> Running {
    site.spawn(site.command(BINARY, arguments).env("JOBCELL_SECRET_KEY", keys))
}

fn serve_with(site: &Site, keys: &str) -> Running {
    let daemon = start_with(site, keys, &["serve"]);
    daemon.wait_for_log("listening");
    daemon
}

fn import(site: &Site, contents: impl AsRef<[u8]>) -> Ran {
    site.run(&["secret", "import", &site.write("secrets.jsonl", contents)])
}

fn customers(count: usize) -> String {
    (0..count)
        .map(|n| format!("{}\n", json!({ "name": format!("hooks/{n}"), "value": format!("key-of-{n}") })))
        .collect()
}

#[test]
fn a_handler_reads_what_its_prefix_covers_from_before_its_deploy_and_a_change_at_once() {
    let site = Site::new();
    assert_contains(&site.set_secret("early", "value", &["--type", "work"]).refused(), &["--allow-secrets"]);
    assert_eq!(import(&site, customers(20_000)).ok(), "set 20000 secrets\n");
    site.set_secret("billing", "not for it", &[]).ok();
    site.deploy_puppet("work", &["--allow-secrets", "hooks/*", "--reuse"]);
    let _daemon = site.serve(&[]);
    let read = || {
        site.ok(&["enqueue", "work", "steps secret hooks/19999; secret billing; secret hooks/x", "--wait"])
    };
    assert_eq!(read(), "key-of-19999 none none");
    site.set_secret("hooks/19999", "changed\n", &[]).ok();
    assert_eq!(read(), "changed none none");
    site.ok(&["secret", "unset", "hooks/19999"]);
    assert_eq!(read(), "none none none");
    assert_contains(
        &site.refused(&["enqueue", "work", "steps secret billing; abandon", "--wait"]),
        &["no --allow-secrets covers"],
    );
    assert_eq!(site.column(&["secret", "list", "hooks/1999"], "name").len(), 10);
    assert_eq!(site.json_lines(&["secret", "list"]).len(), 20_000);
}

#[test]
fn a_fetched_secret_is_hidden_in_failures_logs_and_recordings_and_is_its_tenant_s_alone() {
    let site = Site::new();
    site.ok(&["tenant", "create", "acme"]);
    site.set_secret("hooks/1", "hunter2-hunter2", &[]).ok();
    site.deploy_puppet("work", &["--allow-secrets", "*", "--record", "--all-tenants"]);
    let id = site.enqueue("work", "steps secret hooks/1; leak");
    let other = site.enqueue_with("work", "steps secret hooks/1", &["--tenant", "acme"]);
    site.ok(&["serve", "--until-idle"]);
    site.ok(&["export", &id, "-o", "bug.job", "--no-component"]);
    for shown in
        [site.ok(&["job", &id]), site.ok(&["logs"]), String::from_utf8(site.read("bug.job")).unwrap()]
    {
        assert!(shown.contains("[secret]") && !shown.contains("hunter2"), "{shown}");
    }
    assert_eq!(site.ok(&["job", &other, "--result", "--tenant", "acme"]), "none");
}

#[test]
fn an_import_takes_a_file_as_people_save_it_or_sets_nothing_and_quotes_no_value() {
    let site = Site::new();
    for (bad, cause) in [
        (r#"{"name": "a", "value": 12345678}"#, "it is not a secret"),
        (r#"{"name": "a", "secret": "12345678"}"#, "it is not a secret"),
        (r#"{"name": "a b", "value": "12345678"}"#, "name of a secret"),
        ("a=12345678", "not JSON"),
    ] {
        let refusal = import(&site, customers(600) + bad).refused();
        assert_contains(&refusal, &["nothing was set", "line 601", cause]);
        assert!(!refusal.contains("12345678"), "{refusal}");
    }
    assert_eq!(site.json_lines(&["secret", "list"]).len(), 0);
    let saved = format!("\u{feff}{}", customers(3).replace('\n', "\r\n\r\n"));
    assert_eq!(import(&site, saved.trim_end()).ok(), "set 3 secrets\n");
}

#[test]
fn the_key_is_rotated_while_jobs_run_and_none_fails() {
    let site = Site::new();
    import(&site, customers(2000)).ok();
    site.deploy_puppet("work", &["--allow-secrets", "hooks/", "--max-attempts", "1", "--concurrency", "4"]);
    site.set_secret("own", "own-value", &["--type", "work"]).ok();
    site.set_connection("shop", "postgres://user:password@127.0.0.1:1/shop", &[]).ok();
    let mut daemon = serve_with(&site, &format!("{SECRET_KEY},{NEW_KEY}"));
    site.flood("default", "work", "steps secret hooks/7; secret own; sleep 10", 600);
    wait_until("some to have run", || site.count("work", "done") > 0);

    let rotate = |keys: &str| start_with(&site, keys, &["secret", "rotate"]).finish();
    assert_contains(&rotate(NEW_KEY).refused(), &["none of the keys opens 2002"]);
    site.ok(&["secret", "unset", "own", "--type", "work"]);
    assert_contains(
        &String::from_utf8(start_with(&site, NEW_KEY, &["doctor"]).finish().stdout).unwrap(),
        &["the secret `hooks/"],
    );
    site.set_secret("own", "own-value", &["--type", "work"]).ok();
    let both = format!("{NEW_KEY}, {SECRET_KEY}");
    assert_contains(&rotate(&both).ok(), &["encrypted 2002 again"]);
    assert_contains(&rotate(NEW_KEY).ok(), &["encrypted 0 again; 2002 had"]);
    site.wait_for_count("work", "done", 600);
    daemon.process.kill();

    let _daemon = serve_with(&site, NEW_KEY);
    assert_eq!(
        site.ok(&["enqueue", "work", "steps secret hooks/7; secret own", "--wait"]),
        "key-of-7 own-value"
    );
}

#[test]
fn the_private_redis_has_a_key_of_its_own_that_outlasts_a_restart_and_a_configured_key() {
    let site = Site::on(None);
    let without_key = |arguments: &[&str]| start_with(&site, "", arguments).finish().ok();
    let mut daemon = serve_with(&site, "");
    let file = site.write("secrets.jsonl", customers(1));
    without_key(&["secret", "import", &file]);
    site.deploy_puppet("work", &["--allow-secrets", "hooks/"]);
    assert_eq!(
        fs::metadata(site.path().join("data/secret-key")).unwrap().permissions().mode() & 0o777,
        0o600
    );
    for keys in ["", NEW_KEY] {
        daemon.stop().ok();
        daemon = serve_with(&site, keys);
        assert_eq!(without_key(&["enqueue", "work", "steps secret hooks/0", "--wait"]), "key-of-0");
    }
}
