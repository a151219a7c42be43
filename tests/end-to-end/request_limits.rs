//! The API's limits on each tenant's requests.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpStream,
};

use jobcell_test_support::{DEADLINE, wait_until};

use crate::{
    api::{bearer, get, token},
    site::{Running, Site, assert_contains},
};

/// Sends a request, and leaves its connection open.
fn open(daemon: &Running, path: &str, token: &str) -> TcpStream {
    let mut stream = TcpStream::connect(daemon.url().trim_start_matches("http://")).unwrap();
    stream.set_read_timeout(Some(DEADLINE)).unwrap();
    write!(stream, "GET {path} HTTP/1.1\r\nHost: localhost\r\n{}\r\n", bearer(token)).unwrap();
    stream
}

fn head(stream: &TcpStream) -> String {
    Vec::from_iter(BufReader::new(stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty()))
        .join("\n")
}

fn start(flags: &[&str]) -> (Site, Running, [String; 3]) {
    let site = Site::new();
    for tenant in ["loud", "quiet"] {
        site.ok(&["tenant", "create", tenant]);
    }
    let (daemon, tokens) =
        (site.serve(flags), ["loud", "quiet", "default"].map(|it| token(&site, it, "read")));
    (site, daemon, tokens)
}

#[test]
fn a_token_past_its_rate_is_told_when_to_come_back_and_others_go_on() {
    let (_site, daemon, [loud, quiet, own]) = start(&["--api-rate", "2"]);
    let heads = |token| Vec::from_iter([(); 20].map(|()| open(&daemon, "/v1/me", token)).iter().map(head));
    let refusal = heads(&loud).into_iter().find(|head| head.contains(" 429 ")).expect("a refusal");
    assert_contains(&refusal, &["retry-after: 1"]);
    assert_eq!(get(&daemon, "/v1/me", Some(&quiet)).0, 200);
    assert!(heads(&own).iter().all(|head| head.contains(" 200 ")));
    wait_until("the rate to allow more", || get(&daemon, "/v1/me", Some(&loud)).0 == 200);
}

#[test]
fn a_tenant_has_only_so_many_connections() {
    let (_site, daemon, [loud, quiet, _]) = start(&["--api-connections", "2"]);
    let held = [(); 2].map(|()| open(&daemon, "/v1/me", &loud));
    assert!(held.iter().all(|stream| head(stream).contains(" 200 ")));
    assert_contains(&head(&open(&daemon, "/v1/me", &loud)), &[" 429 ", "connection: close"]);
    assert_eq!(get(&daemon, "/v1/me", Some(&quiet)).0, 200);
    drop(held);
    wait_until("a connection to be free", || get(&daemon, "/v1/me", Some(&loud)).0 == 200);
}

#[test]
fn a_tenant_has_only_so_many_waiting_requests_and_its_others_go_on() {
    let (site, daemon, [loud, ..]) = start(&["--api-waits", "1"]);
    let id = site.enqueue_with("idle", "", &["--tenant", "loud"]);
    let status = |wait: &str| get(&daemon, &format!("/v1/jobs/{id}?wait={wait}"), Some(&loud)).0;
    let mut waiting = Vec::new();
    wait_until("the one wait to be taken", || {
        waiting.push(open(&daemon, &format!("/v1/jobs/{id}?wait=50s"), &loud));
        status("1ms") == 429
    });
    assert_eq!((status("0s"), get(&daemon, "/v1/logs?wait=1s", Some(&loud)).0), (200, 429));
    drop(waiting);
    wait_until("a caller that hangs up to free its wait", || status("1ms") == 200);
}
