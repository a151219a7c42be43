//! `why`, `doctor` and `daemons`.

use jobcell_test_support::{Redis, wait_for, wait_until};
use serde_json::Value;

use crate::site::{BINARY, Site, assert_contains};

fn reasons(site: &Site, id: &str) -> Vec<String> {
    let why = site.json(&["why", id]);
    why["reasons"].as_array().unwrap().iter().map(|it| it["code"].as_str().unwrap().to_owned()).collect()
}

#[track_caller]
fn wait_for_reasons(site: &Site, id: &str, expected: &[&str]) -> String {
    wait_until(&format!("{id} to wait for {expected:?}"), || reasons(site, id) == expected);
    site.ok(&["why", id])
}

#[test]
fn why_names_each_obstacle_until_it_is_gone() {
    let site = Site::new();
    let enqueue = |arguments: &[&str]| site.ok(&[&["enqueue", "work"], arguments].concat()).trim().to_owned();
    let holder = enqueue(&["sleep 50000", "--order-key", "k"]);
    let (behind, delayed) = (enqueue(&["", "--order-key", "k"]), enqueue(&["", "--delay", "1h"]));
    enqueue(&["urgent", "--priority", "high"]);
    let last = enqueue(&["last"]);
    let told = wait_for_reasons(&site, &last, &["no-handler", "no-daemon", "ahead"]);
    assert_contains(&told, &["jobcell deploy", "jobcell serve", "2 jobs are ahead"]);

    site.deploy_puppet("work", &["--concurrency", "1", "--timeout", "1m"]);
    site.ok(&["pause", "work"]);
    let _daemon = site.serve(&[]);
    wait_for_reasons(&site, &last, &["paused", "ahead"]);
    site.ok(&["resume", "work"]);
    wait_for_reasons(&site, &holder, &["running"]);
    wait_for_reasons(&site, &last, &["concurrency", "ahead"]);
    assert_contains(&wait_for_reasons(&site, &behind, &["order-key"]), &[&holder]);
    assert_contains(&wait_for_reasons(&site, &delayed, &["delay"]), &["due at"]);

    site.ok(&["cancel", &holder]);
    wait_for_reasons(&site, &last, &["ended"]);
    assert_contains(&site.refused(&["why", "work.absent"]), &["there is no job"]);
}

#[test]
fn why_knows_of_rates_and_of_a_tenants_budget() {
    let site = Site::new();
    site.deploy_puppet("limited", &["--rate", "1/1h"]);
    site.deploy_puppet("work", &[]);
    let _daemon = site.serve(&[]);
    site.ok(&["enqueue", "limited", "", "--wait"]);
    wait_for_reasons(&site, &site.enqueue("limited", ""), &["rate", "ahead"]);

    site.ok(&["tenant", "set", "default", "--max-cpu", "10ms", "--cpu-period", "300d"]);
    site.ok(&["enqueue", "work", "compute 100", "--wait"]);
    wait_until("the time to be charged", || site.used("default", "cpu_us") > 50_000);
    wait_for_reasons(&site, &site.enqueue("work", ""), &["cpu-budget", "ahead"]);
}

#[test]
fn daemons_are_listed_until_they_stop_and_a_killed_one_as_silent() {
    let site = Site::new();
    let [mut stopped, mut killed] = [site.serve(&[]), site.serve(&["--concurrency", "7"])];
    wait_until("both to be listed", || site.json_lines(&["daemons"]).len() == 2);
    stopped.stop().ok();
    killed.process.kill();
    let silent = wait_for("silence", || Some(site.json(&["daemons"])).filter(|it| it["alive"] == false));
    assert_eq!([&silent["pid"], &silent["concurrency"]], [killed.process.0.id(), 7]);
}

/// The exit status, and what is not `ok`.
fn findings(site: &Site, command: &mut std::process::Command) -> (Option<i32>, String) {
    let ran = site.spawn(command.arg("--json")).finish();
    let findings = serde_json::Deserializer::from_slice(&ran.stdout).into_iter::<Value>().map(Result::unwrap);
    let line = |it: Value| format!("{} {}: {}\n", it["level"], it["check"], it["fix"]).replace('"', "");
    (ran.status, findings.filter(|it| it["level"] != "ok").map(line).collect())
}

#[test]
fn doctor_finds_nothing_in_a_sound_set_up_and_gives_the_fix_for_each_fault() {
    let site = Site::on(Some(Redis::start_with(&["--appendonly", "yes"])));
    let doctor = |flags: &[&str]| findings(&site, &mut site.command(BINARY, &[&["doctor"], flags].concat()));
    let _daemon = site.serve(&[]);
    wait_until("a clean bill", || doctor(&[]) == (Some(0), String::new()));

    let cramped = findings(&site, &mut site.command("prlimit", &["--as=8000000000", BINARY, "doctor"]));
    assert_contains(&cramped.1, &["warning address-space: lift `ulimit -v`"]);

    site.redis().run(&["ACL", "SETUSER", "timeless", "on", ">word", "~*", "&*", "+@all", "-zadd"]);
    let (status, found) = doctor(&["--redis", &site.redis().url().replace("//", "//timeless:word@")]);
    assert!(status == Some(1) && found.contains("error acl: ") && found.contains("+zadd"), "{found}");

    for (setting, value) in [("appendonly", "no"), ("maxmemory-policy", "volatile-lru"), ("maxmemory", "1")] {
        site.redis().run(&["CONFIG", "SET", setting, value]);
    }
    site.configure("[serve]\nconcurrency = 0");
    let expected = [
        "error config: use 1 to",
        "error eviction: set `maxmemory-policy noeviction`",
        "warning persistence: set `appendonly yes`",
        "error writes: ",
    ];
    assert_contains(&doctor(&[]).1, &expected);
}

#[test]
fn doctor_says_when_redis_is_away_and_still_examines_the_machine() {
    let mut redis = Redis::start();
    redis.kill();
    let ran = Site::at(&redis.url()).run(&["doctor"]);
    assert_contains(&String::from_utf8_lossy(&ran.stdout), &["address-space", "cannot reach Redis", "fix: "]);
    ran.refused();
}
