//! `serve` without `--redis`.

use std::{fs, os::unix::net::UnixStream};

use jobcell_test_support::wait_until;

use crate::{
    api::{bearer, send},
    site::{BINARY, Site, assert_contains},
};

fn is_redis_running(site: &Site) -> bool {
    UnixStream::connect(site.path().join("data/redis/socket")).is_ok()
}

#[test]
fn it_lives_as_long_as_the_daemon_and_jobs_survive() {
    let site = Site::on(None);
    assert_contains(&site.refused(&["status"]), &["no daemon is running", "jobcell serve"]);

    let mut daemon = site.serve(&[]);
    let before_stop = site.enqueue("work", "one");
    assert!(!daemon.stop().stderr.contains("WARN") && !is_redis_running(&site));

    let mut daemon = site.serve(&[]);
    let before_kill = site.enqueue("work", "two");
    daemon.process.kill();
    wait_until("Redis to follow the daemon", || !is_redis_running(&site));

    let _daemon = site.serve(&[]);
    site.deploy_puppet("work", &[]);
    assert_eq!(site.wait_for_state(&before_stop, "done")["result"], "one");
    assert_eq!(site.wait_for_state(&before_kill, "done")["result"], "two");
}

#[test]
fn it_is_started_again_if_it_exits() {
    let site = Site::on(None);
    let daemon = site.serve(&[]);
    site.deploy_puppet("work", &[]);
    let mut socket = UnixStream::connect(site.path().join("data/redis/socket")).unwrap();
    std::io::Write::write_all(&mut socket, b"SHUTDOWN\r\n").unwrap();

    daemon.wait_for_log("starting it again");
    wait_until("Redis to be back", || is_redis_running(&site));
    assert_eq!(site.ok(&["enqueue", "work", "hello", "--wait"]), "hello");
}

#[test]
fn a_second_daemon_is_told_how_to_share_it() {
    let site = Site::on(None);
    let data = site.path().join("my jobs #1 é").display().to_string();
    let _first = site.serve(&["--data", &data]);
    let error = site.refused(&["serve", "--data", &data]);
    assert_contains(&error, &["another daemon"]);

    let url = error.split("--redis ").nth(1).unwrap().split(';').next().unwrap();
    site.ok(&["serve", "--redis", url, "--until-idle"]);
}

#[test]
fn what_keeps_it_from_starting_is_named() {
    let site = Site::on(None);
    let missing = site.spawn(site.command(BINARY, &["serve"]).env("PATH", site.path())).finish().refused();
    assert_contains(&missing, &["redis-server", "valkey-server", "apt-get install redis-server"]);
    assert_contains(&site.refused(&["serve", "--data", &"deep/".repeat(30)]), &["too long", "--data"]);

    fs::write(site.path().join("data/redis/appendonly.aof"), "garbage\n").unwrap();
    assert_contains(&site.refused(&["serve"]), &["exited at its start", "append only file", "redis.log"]);
}

#[test]
fn on_a_full_disk_enqueues_get_507_and_a_stop_loses_no_confirmed_job() {
    let site = Site::on(None);
    let (data, saved) = (site.path().join("data"), site.path().join("saved"));
    fs::create_dir(&data).unwrap();
    // The mount is gone with its namespace, so the shell passes SIGTERM on and then copies what Redis has written.
    let script = r#"mount -t tmpfs -o size=16m none "$1" || exit
        "$0" serve & trap 'kill $!' TERM; wait; wait $! && cp -r "$1" "$2""#;
    let mut command = site.command("unshare", &["--map-root-user", "--mount", "sh", "-c", script, BINARY]);
    let mut daemon = site.spawn(command.args([&data, &saved]));
    daemon.wait_for_log("listening");
    let inside = format!("/proc/{}/root{}", daemon.process.0.id(), data.display());
    let token = site.ok(&["token", "create", "--scope", "enqueue", "--data", &inside]);

    // After a rewrite, a full disk leaves a gap in the append-only file.
    let mut redis =
        redis::Client::open(format!("redis+unix://{inside}/redis/socket")).unwrap().get_connection().unwrap();
    redis::cmd("BGREWRITEAOF").exec(&mut redis).unwrap();
    wait_until("the rewrite to end", || {
        redis::cmd("INFO").query::<String>(&mut redis).unwrap().contains("aof_rewrite_in_progress:0")
    });

    let enqueue = || send(&daemon, "POST /v1/queues/work/jobs", &bearer(token.trim()), &[b'x'; 500_000]).0;
    let statuses = Vec::from_iter(std::iter::repeat_with(enqueue).take(40));
    let confirmed = statuses.iter().take_while(|status| **status == 200).count();
    assert!(
        confirmed > 10 && statuses[confirmed..] == vec![507; 40 - confirmed] && confirmed < 40,
        "{statuses:?}"
    );
    daemon.stop().ok();

    let saved = saved.display().to_string();
    let _daemon = site.serve(&["--data", &saved]);
    assert_eq!(site.json(&["status", "--data", &saved])["ready"], confirmed);
}
