//! A failed job is a file.

use std::fs;

use jobcell_test_support::{HttpMock, SilentServer, example_guest, wait_for};
use serde_json::{Value, json};

use crate::site::{Site, assert_contains, puppet};

/// Returns the job's id and its last failure.
fn fail(site: &Site, payload: &str) -> (String, Value) {
    let id = site.enqueue("risky", payload);
    let job = site.wait_for_state(&id, "abandoned");
    (id, job["failures"].as_array().unwrap().last().unwrap().clone())
}

fn export(site: &Site, id: &str, flags: &[&str]) -> String {
    site.ok(&[&["export", id, "-o", "bug.job"], flags].concat());
    fs::read_to_string(site.path().join("bug.job")).unwrap()
}

/// On a machine with no Redis.
fn replay(elsewhere: &Site, case: &str, flags: &[&str]) -> Value {
    let ran = elsewhere.run(&[&["replay", &elsewhere.write("bug.job", case), "--json"], flags].concat());
    serde_json::from_slice(&ran.stdout).unwrap_or_else(|_| panic!("{ran:?}"))
}

#[test]
fn a_failure_of_chance_and_of_a_reply_replays_identically_20_times() {
    let (site, elsewhere) = (Site::new(), Site::on(None));
    let server = HttpMock::start(|_, earlier| ("418 Teapot", format!("reply {earlier}")));
    let url = server.url();
    site.deploy_puppet("risky", &["--record", "--allow-state", "--allow-http", &url]);
    site.ok(&["config", "set", "colour", "red", "--type", "risky"]);
    let _daemon = site.serve(&[]);
    site.ok(&["enqueue", "risky", "steps set stock 3", "--wait"]);
    let steps =
        format!("steps roll; GET {url}/a; get stock; get unset; config colour; GET {url}/a; roll; leak");
    let (id, failure) = fail(&site, &steps);
    assert_contains(failure["message"].as_str().unwrap(), &["418 reply 0 3 none red 418 reply 1"]);
    assert_ne!(
        fail(&site, &steps).1["message"].as_str().unwrap()[..15],
        failure["message"].as_str().unwrap()[..15]
    );

    let (case, requests) = (export(&site, &id, &[]), server.requests().len());
    for _ in 0..20 {
        let report = replay(&elsewhere, &case, &[]);
        assert_eq!(
            [&report["failures"][0]["message"], &report["log"]],
            [&failure["message"], &failure["log"]]
        );
        assert_eq!((&report["reproduced"], &report["missing"]), (&json!(true), &json!([])));
    }

    let changed =
        replay(&elsewhere, &case.replace("get unset", "get other").replace("/a; roll", "/b; roll"), &[]);
    assert_eq!(
        (&changed["reproduced"], &changed["missing"]),
        (&json!(false), &json!([format!("GET {url}/b"), "the state `other`"]))
    );
    assert_eq!(
        replay(&elsewhere, &case, &["--with", example_guest("markdown").to_str().unwrap()])["outcome"],
        "done"
    );
    assert_eq!(server.requests().len(), requests);
}

#[test]
fn a_recording_holds_no_secret_and_still_replays() {
    let site = Site::new();
    let server = HttpMock::start(|request, _| ("200 OK", request.header("x-key").unwrap().to_owned()));
    let url = server.url();
    site.deploy_puppet("risky", &["--record", "--allow-http", &url]);
    site.set_secret("token", "open+sesame", &["--type", "risky"]).ok();
    site.set_secret("header", "swordfish", &["--type", "risky", "--header", "x-key", "--origin", &url]).ok();
    let _daemon = site.serve(&[]);
    let (id, failure) = fail(&site, &format!("steps secret token; fetch-with-secret {url}/ token; leak"));
    assert_contains(&server.requests()[0].head, &["open%2Bsesame"]);

    let case = export(&site, &id, &["--no-component"]);
    assert!(!case.contains("sesame") && !case.contains("swordfish"), "{case}");
    assert_eq!(replay(&site, &case, &["--with", &puppet()])["failures"][0]["message"], failure["message"]);
    assert_contains(&site.refused(&["replay", "bug.job"]), &["holds no component", "--with"]);
    assert_eq!(server.requests()[0].header("accept-encoding"), Some("identity"));
}

#[test]
fn a_case_reads_no_file_outside_its_folder() {
    let site = Site::on(None);
    let private = site.write("private", "key");
    std::fs::create_dir(site.path().join("cases")).unwrap();
    for file in [&*private, "../private"] {
        let case = site.write("cases/theirs.job", format!("payload_file = '{file}'"));
        assert_contains(
            &site.refused(&["replay", &case, "--with", &puppet()]),
            &["not a file in the folder"],
        );
    }
}

#[test]
fn refusals_broken_connections_and_silence_replay_as_they_were() {
    let site = Site::new();
    let server = SilentServer::start();
    let silent = server.url();
    let proxy = HttpMock::start(|_, _| ("200 OK\r\ncontent-length: nonsense", String::new()));
    let flags = [
        "--record",
        "--max-attempts",
        "1",
        "--timeout",
        "500ms",
        "--allow-http",
        &silent,
        "--allow-http",
        &proxy.url(),
    ];
    site.deploy_puppet("risky", &flags);
    let _daemon = site.serve(&[]);
    let not_allowed = HttpMock::start(|_, _| ("200 OK", String::new()));
    for (url, cause) in [(silent, "timeout"), (proxy.url(), "error"), (not_allowed.url(), "error")] {
        let (id, failure) = fail(&site, &format!("steps GET {url}"));
        let replayed = &replay(&site, &export(&site, &id, &[]), &[])["failures"][0];
        assert_eq!((&replayed["cause"], &replayed["message"]), (&json!(cause), &failure["message"]));
    }
}

#[test]
fn a_recording_outlasts_a_later_success_and_an_unrecorded_job_exports_its_payload() {
    let site = Site::new();
    site.deploy_puppet("risky", &["--record", "--backoff", "0s"]);
    let _daemon = site.serve(&[]);
    let id = site.enqueue("risky", "panic-until 3");
    site.wait_for_state(&id, "done");
    assert_contains(&export(&site, &id, &[]), &["attempt = 2"]);
    assert_contains(&site.refused(&["replay", "bug.job"]), &["too early", "ends as the case says"]);

    site.deploy_puppet("risky", &[]);
    let (id, _) = fail(&site, "abandon for good");
    assert_contains(&site.run(&["export", &id, "-o", "bug.job"]).stderr, &["no recording"]);
    assert_contains(&site.refused(&["replay", "bug.job"]), &["for good", "ends as the case says"]);
    assert_contains(
        &site.refused(&["deploy", &puppet(), "--type", "risky", "--record", "--reuse"]),
        &["do not combine"],
    );
}

#[test]
fn recordings_are_capped_count_towards_the_quota_and_expire() {
    let site = Site::new();
    let server = HttpMock::start(|_, _| ("200 OK", "x".repeat(600_000)));
    let (url, stored) = (server.url(), || {
        site.json(&["tenant", "show", "default"])["used"]["stored_bytes"].as_u64().unwrap_or(0)
    });
    site.deploy_puppet("risky", &["--record", "--allow-http", &url, "--max-attempts", "1"]);
    let _daemon = site.serve(&[]);
    let steps = format!("steps GET {url}/1; GET {url}/2; panic");
    let (id, _) = fail(&site, &steps);
    assert!((600_000..1 << 20).contains(&stored()), "{}", stored());
    assert_eq!(
        replay(&site, &export(&site, &id, &[]), &[])["missing"],
        json!([format!("the body of GET {url}/2")])
    );

    site.ok(&["tenant", "set", "default", "--max-stored", "1MB"]);
    let is_recorded =
        |id: &str| site.json(&["export", id, "-o", "bug.job", "--no-component"])["recorded"] == true;
    assert!(!is_recorded(&fail(&site, &steps).0));
    site.flood("default", "risky", "abandon", 100);
    site.wait_for_count("risky", "abandoned", 102);
    assert!(!is_recorded(&id) && stored() < 200_000);

    site.ok(&["queue", "delete", "risky"]);
    site.ok(&["handler", "set", "risky", "--keep-abandoned-for", "200ms"]);
    site.run(&["enqueue", "risky", "abandon", "--wait"]);
    wait_for("the recording to expire", || (stored() == 0).then_some(()));
}

#[test]
fn a_body_that_is_too_large_or_was_not_read_takes_no_room_and_is_said_to_be_missing() {
    let site = Site::new();
    let server = HttpMock::start(|request, _| ("200 OK", "x".repeat(request.path()[1..].parse().unwrap())));
    let url = server.url();
    site.deploy_puppet("risky", &["--record", "--allow-http", &url]);
    let _daemon = site.serve(&[]);
    let (id, _) = fail(&site, &format!("steps GET {url}/2000000; GET {url}/900000; abandon"));
    assert!(export(&site, &id, &["--no-component"]).contains(&"x".repeat(900_000)));

    let (id, _) = fail(&site, &format!("steps ignore-body {url}/5; abandon"));
    let reads_it = export(&site, &id, &[]).replace("steps ignore-body", "steps GET");
    assert_eq!(replay(&site, &reads_it, &[])["missing"], json!([format!("the body of GET {url}/5")]));
}

#[test]
fn an_earlier_attempt_s_recording_does_not_pass_for_the_last_s() {
    let site = Site::new();
    site.deploy_puppet("risky", &["--record", "--max-attempts", "2", "--backoff", "1h"]);
    site.set_secret("token", "sesame", &["--type", "risky"]).ok();
    let _daemon = site.serve(&[]);
    let id = site.enqueue("risky", "panic");
    site.wait_for_state(&id, "delayed");
    site.deploy_puppet("risky", &["--max-attempts", "2"]);
    let delayed = site.redis().keys("*z-delayed").remove(0);
    site.redis().run(&["ZADD", &delayed, "0", id.trim_start_matches("risky.")]);
    site.ok(&["handler", "set", "risky"]);
    site.wait_for_state(&id, "abandoned");

    assert_eq!(site.json(&["export", &id, "-o", "bug.job"])["recorded"], false);
    assert_contains(&export(&site, &id, &["--no-component"]), &["attempt = 2", r#"token = "[secret]""#]);
}

#[test]
fn a_handler_for_all_tenants_is_not_theirs_to_export() {
    let site = Site::new();
    site.deploy_puppet("risky", &["--all-tenants", "--record"]);
    site.ok(&["tenant", "create", "acme"]);
    let token = site.ok(&["token", "create", "--tenant", "acme", "--scope", "admin"]);
    let daemon = site.serve(&[]);
    let id =
        site.json(&["enqueue", "risky", "abandon", "--tenant", "acme"])["id"].as_str().unwrap().to_owned();
    site.wait_for_count("risky", "abandoned", 1);
    let export =
        |flags: &[&str]| site.json(&[&["export", &id, "-o", "bug.job"], flags].concat())["component"].clone();
    assert_eq!(export(&["--url", &daemon.url(), "--token", token.trim()]), false);
    assert_eq!(export(&["--tenant", "acme"]), true);
}

#[test]
fn a_case_says_its_format_and_a_later_one_is_refused_by_that() {
    let site = Site::new();
    site.deploy_puppet("work", &[]);
    site.ok(&["export", &site.enqueue("work", "hello"), "-o", "case.job"]);
    let text = std::fs::read_to_string(site.path().join("case.job")).unwrap();
    let without_format = text.strip_prefix("format = 1\n").unwrap();
    for file in ["case.job", &site.write("old.job", without_format)] {
        assert_eq!(site.ok(&["replay", file]), "hello");
    }
    let later = site.write("later.job", format!("steps = []\nformat = 2\n{without_format}"));
    assert_contains(&site.refused(&["replay", &later]), &["is in format 2", "upgrade jobcell"]);
}
