//! Listing, changing and expiring a tenant's state.

use jobcell_test_support::wait_until;
use serde_json::json;

use crate::site::{Site, assert_contains};

fn keys(site: &Site, prefix: &str) -> Vec<String> {
    site.column(&["state", "list", prefix], "key")
}

#[test]
fn commands_and_handlers_see_each_other_s_keys_in_order() {
    let site = Site::new();
    site.deploy_puppet("work", &["--allow-state"]);
    let binary = site.write("binary", [0xff, 0, 1]);
    for (key, value) in
        [("import/7/b", "-1"), ("import/7/ä ?&*", &format!("@{binary}")), ("import/70", "other")]
    {
        site.ok(&["state", "set", key, value]);
    }
    site.enqueue("work", "steps set import/7/a 1; delete import/7/b; scan import/7/");
    site.ok(&["serve", "--until-idle"]);
    assert_eq!(site.results("work"), ["import/7/a import/7/ä ?&*"]);
    assert_eq!(keys(&site, "import/7/"), ["import/7/a", "import/7/ä ?&*"]);
    assert_eq!(site.run(&["state", "get", "import/7/ä ?&*"]).stdout, [0xff, 0, 1]);

    assert_contains(&site.refused(&["state", "delete", "--prefix", ""]), &["would delete every key"]);
    assert_eq!(site.line(&["state", "delete", "--prefix", "import/7/"]), "deleted 2 keys");
    site.ok(&["state", "delete", "import/70"]);
    assert_contains(&site.refused(&["state", "delete", "import/70"]), &["has no key"]);
    assert_eq!(site.total("default", "state_bytes"), 0);
}

#[test]
fn thousands_of_keys_are_listed_and_deleted_in_pages() {
    let site = Site::new();
    site.deploy_puppet("work", &["--allow-state"]);
    (0..10).for_each(|group| _ = site.enqueue("work", &format!("steps set-many {group}/ 900")));
    site.ok(&["serve", "--until-idle"]);
    let listed = keys(&site, "");
    assert!(listed.len() == 9000 && listed.is_sorted());
    let scan = site.enqueue("work", "steps scan 3/");
    site.ok(&["serve", "--until-idle"]);
    assert_eq!(site.line(&["job", &scan, "--result"]), keys(&site, "3/").join(" "));
    assert_eq!(site.json(&["state", "delete", "--prefix", "3/"])["deleted"], 900);
    assert_eq!(keys(&site, "").len(), 8100);
}

#[test]
fn a_key_expires_and_frees_its_bytes_unless_it_is_set_again() {
    let site = Site::new();
    site.deploy_puppet("work", &["--allow-state"]);
    let _daemon = site.serve(&[]);
    site.ok(&["state", "set", "k", "1", "--expires-in", "1h"]);
    assert!(site.json(&["state", "get", "k"])["expires_at"].is_string());
    site.ok(&["state", "set", "k", "2"]);
    assert_eq!(site.json(&["state", "get", "k"])["expires_at"], json!(null));
    let lasting = site.total("default", "state_bytes");

    site.ok(&["enqueue", "work", "steps fill gone 9000; expire gone 200", "--wait"]);
    site.ok(&["state", "set", "gone too", "1", "--expires-in", "200ms"]);
    wait_until("the keys to go", || site.total("default", "state_bytes") == lasting);
    assert_eq!(keys(&site, ""), ["k"]);
}

#[test]
fn a_command_cannot_pass_the_quota() {
    let site = Site::new();
    site.ok(&["tenant", "create", "acme", "--max-state", "1KiB"]);
    let refusal = site.refused(&["state", "set", "k", &"x".repeat(2000), "--tenant", "acme"]);
    assert_contains(&refusal, &["max_state_bytes", "jobcell state delete"]);
    assert_eq!(site.total("acme", "state_bytes"), 0);
}
