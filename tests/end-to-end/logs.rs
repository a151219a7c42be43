//! A tenant's log.

use jobcell_test_support::wait_until;

use crate::site::{Site, assert_contains};

#[test]
fn a_tenant_follows_what_its_own_handlers_print_and_how_they_fail() {
    let site = Site::new();
    site.ok(&["tenant", "create", "acme"]);
    site.deploy_puppet("work", &["--all-tenants"]);
    site.deploy_puppet("other", &[]);
    let daemon = site.serve(&[]);
    let token = site.ok(&["token", "create", "--scope", "read"]);
    let follower =
        site.start(&["logs", "--follow", "--type", "work", "--url", &daemon.url(), "--token", token.trim()]);

    site.ok(&["enqueue", "work", "print theirs", "--wait", "--tenant", "acme"]);
    site.ok(&["enqueue", "other", "print elsewhere", "--wait"]);
    site.ok(&["enqueue", "work", "silent", "--wait"]);
    site.ok(&["enqueue", "work", "print one\n\x1b[2Jtwo", "--wait"]);
    let failed = site.enqueue("work", "abandon no such user");
    wait_until("the failure", || {
        follower.printed().contains(&format!("{failed}  attempt 1  rejected: no such user"))
    });
    let printed = follower.printed();
    assert_contains(&printed, &["  | one\n  | ", "two\n"]);
    assert!(
        ["theirs", "elsewhere", "silent", "\x1b"].iter().all(|text| !printed.contains(text)),
        "{printed}"
    );
    assert_eq!(site.json_lines(&["logs"]).len(), 3);
}

#[test]
fn a_flood_of_output_is_bounded_and_counted() {
    let site = Site::new();
    site.deploy_puppet("work", &[]);
    site.flood("default", "work", "flood 3", 900);
    site.ok(&["serve", "--until-idle"]);
    let entries = site.json_lines(&["logs", "--limit", "1000"]);
    assert_eq!(entries.iter().map(|entry| 1 + entry["skipped"].as_u64().unwrap()).sum::<u64>(), 900);
    assert!(entries.iter().all(|entry| entry["output"].as_str().unwrap().len() == 1024));
}

#[test]
fn following_outlasts_an_outage() {
    let mut site = Site::on(Some(jobcell_test_support::Redis::start_with(&["--appendonly", "yes"])));
    site.deploy_puppet("work", &[]);
    let (_daemon, follower) = (site.serve(&[]), site.start(&["logs", "--follow"]));
    site.enqueue("work", "print before");
    wait_until("the first line", || follower.printed().contains("| before"));
    site.redis.as_mut().unwrap().kill();
    follower.wait_for_log("trying again");
    site.redis.as_mut().unwrap().restart();
    site.enqueue("work", "print after");
    wait_until("the second line", || follower.printed().contains("| after"));
    assert_eq!(follower.printed().matches("| before").count(), 1);
}
