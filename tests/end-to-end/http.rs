//! Outbound HTTP, against servers that each test starts on loopback.

use std::{
    io::Write,
    net::{TcpListener, TcpStream},
    process::Stdio,
};

use jobcell_test_support::{Certificates, HttpMock, SilentServer, Wiki, example_guest, php, wait_until};

use crate::{
    api::token,
    site::{BINARY, Ran, Site, assert_contains, puppet},
    tenants::acme,
};

fn echo() -> HttpMock {
    HttpMock::start(|request, _| {
        ("200 OK", format!("{}+{}", request.body, request.header("authorization").unwrap_or_default()))
    })
}

fn steps(site: &Site, steps: &str) -> Ran {
    site.run(&["enqueue", "work", &format!("steps {steps}"), "--wait"])
}

#[test]
fn an_allowed_origin_gets_requests_with_their_length_over_one_connection() {
    let (allowed, other) = (echo(), echo());
    let site = acme(&[], &["--allow-http", &allowed.url(), "--max-attempts", "1"]);
    let _daemon = site.serve(&[]);
    for _ in 0..2 {
        assert_eq!(
            steps(&site, &format!("POST {}/path hello", allowed.url())).ok(),
            "200 hello+from the guest"
        );
    }
    let sent = allowed.requests();
    assert!(
        sent.iter().all(|it| it.header("content-length") == Some("5")
            && it.header("transfer-encoding").is_none()
            && it.connection == 0),
        "{sent:?}"
    );
    wait_until("the bytes to be counted", || {
        [site.used("acme", "http_sent_bytes"), site.used("acme", "http_received_bytes")] == [10, 40]
    });

    assert_contains(
        &steps(&site, &format!("GET {}", other.url())).refused(),
        &[&format!("`--allow-http {}`", other.url())],
    );
    assert_contains(
        &steps(&site, &format!("TRACE {}", allowed.url())).refused(),
        &["TRACE is never allowed"],
    );
    assert_contains(
        &steps(&site, &format!("fetch-many {} 1001", allowed.url())).refused(),
        &["an attempt may send 1000"],
    );
    assert_eq!((other.requests().len(), allowed.requests().len()), (0, 1002));
}

#[test]
fn a_tenant_reaches_a_private_address_only_where_the_operator_named_that_origin() {
    let mock = echo();
    let (by_address, by_name) = (mock.url(), mock.url().replace("127.0.0.1", "localhost"));
    let site = acme(&[], &[]);
    let (daemon, token) = (site.serve(&[]), token(&site, "acme", "deploy"));
    let origins = format!("{by_address},{by_name}");
    let deploy = || {
        site.run(&[
            "deploy",
            &puppet(),
            "--type",
            "work",
            "--max-attempts",
            "1",
            "--allow-http",
            &origins,
            "--url",
            &daemon.url(),
            "--token",
            &token,
        ])
    };
    assert_contains(&deploy().refused(), &["beyond the tenant's ceiling `allow_http`"]);

    site.ok(&["tenant", "set", "acme", "--allow-http", "*"]);
    deploy().ok();
    for origin in [&by_address, &by_name] {
        assert_contains(
            &steps(&site, &format!("GET {origin}")).refused(),
            &["is not public", &format!("--allow-http {origin}")],
        );
    }
    assert_eq!(mock.requests().len(), 0);

    site.ok(&["tenant", "set", "acme", "--allow-http", &by_name]);
    steps(&site, &format!("GET {by_name}")).ok();
    assert_contains(&steps(&site, &format!("GET {by_address}")).refused(), &["jobcell tenant set"]);
}

#[test]
fn a_secret_header_goes_to_its_one_origin_and_the_guest_never_holds_it() {
    let (trusted, other) = (echo(), echo());
    let site = acme(&[], &["--allow-http", &trusted.url(), "--allow-http", &other.url()]);
    let _daemon = site.serve(&[]);
    let set = |header, origin: &str| {
        site.set_secret("key", "Bearer sesame\n", &["--type", "work", "--header", header, "--origin", origin])
    };
    set("Authorization", &trusted.url()).ok();
    assert_eq!(steps(&site, &format!("secret key; GET {}", other.url())).ok(), "none 200 +from the guest");
    assert_contains(
        &steps(&site, &format!("GET {}; leak", trusted.url())).refused(),
        &["said 200 +[secret]"],
    );
    assert_eq!(trusted.requests()[0].header("authorization"), Some("Bearer sesame"));

    assert_contains(&set("Authorization", "*").refused(), &["one origin and no pattern"]);
    set("Host", &trusted.url()).refused();
}

#[test]
fn a_redirect_is_not_followed_and_a_silent_server_ends_with_the_attempt() {
    let redirecting = HttpMock::start(|_, _| ("302 Found\r\nlocation: /elsewhere", String::new()));
    let (site, silent) = (Site::on(None), SilentServer::start());
    let run = |url: &str| {
        site.run(&["run", &puppet(), &format!("steps GET {url}"), "--allow-http", url, "--timeout", "2s"])
    };
    assert_eq!((run(&redirecting.url()).ok().as_str(), redirecting.requests().len()), ("302 ", 1));
    assert_contains(&run(&silent.url()).refused(), &["(timeout)"]);
}

#[test]
fn https_works_with_a_trusted_certificate_only() {
    let site = Site::on(None);
    let (files, address) =
        (Certificates::make(), TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap());
    let mut openssl = site.command("openssl", &["s_server", "-www", "-accept", &address.to_string()]);
    openssl.args(["-key", &files.path("leaf.key"), "-cert", &files.path("leaf.pem")]);
    let _server = site.spawn(openssl.stdin(Stdio::piped()));
    wait_until("the server to listen", || TcpStream::connect(address).is_ok());

    let url = format!("https://{address}");
    let arguments = ["run", &puppet(), &format!("steps GET {url}"), "--allow-http", &url];
    assert_contains(
        &site
            .spawn(site.command(BINARY, &arguments).env("SSL_CERT_FILE", files.path("ca.pem")))
            .finish()
            .ok(),
        &["200 <HTML>"],
    );
    assert_contains(&site.refused(&arguments), &["certificate"]);
}

#[test]
fn the_webhook_example_signs_and_honours_retry_after() {
    let receiver = HttpMock::start(|_, earlier| {
        (if earlier == 0 { "429 Slow down\r\nretry-after: 1" } else { "204 Thanks" }, String::new())
    });
    let site = Site::new();
    site.ok(&[
        "deploy",
        example_guest("webhook").to_str().unwrap(),
        "--type",
        "hook",
        "--allow-http",
        &receiver.url(),
        "--backoff",
        "1h",
    ]);
    site.set_secret("signing-key", "sesame", &["--type", "hook"]).ok();
    let _daemon = site.serve(&[]);
    let job = site.json(&[
        "enqueue",
        "hook",
        &format!(r#"{{"url": "{}", "event": {{"paid": true}}}}"#, receiver.url()),
        "--wait",
    ]);
    assert_eq!((job["result"].as_str(), job["attempts"].as_u64()), (Some("204"), Some(2)));

    let [first, second] = receiver.requests().try_into().unwrap();
    let timestamp = second.header("webhook-timestamp").unwrap();
    assert!(first.header("webhook-timestamp").unwrap() < timestamp);
    let signed = format!(r#"{}.{timestamp}.{{"paid": true}}"#, job["id"].as_str().unwrap());
    assert_eq!(
        second.header("webhook-signature").unwrap(),
        php("echo hash_hmac('sha256', fgets(STDIN), 'sesame');", &signed)
    );
}

#[test]
fn the_cdn_purge_example_runs_mediawiki_s_job() {
    let (site, cache) = (Site::new(), echo());
    site.configure("[[mediawiki]]\ndomain = 'testwiki'");
    Wiki::on(site.redis()).run(
        &["push", "cdnPurge", &format!(r#"{{"urls": {{"0": "{}/wiki/A", "2": "/wiki/B"}}}}"#, cache.url())],
        "",
    );
    site.ok(&[
        "deploy",
        example_guest("cdn_purge").to_str().unwrap(),
        "--type",
        "cdnPurge",
        "--allow-http",
        &cache.url(),
    ]);
    site.ok(&["config", "set", "server", &cache.url(), "--type", "cdnPurge"]);
    site.ok(&["serve", "--until-idle"]);
    let lines: Vec<_> =
        cache.requests().iter().map(|request| request.head.lines().next().unwrap().to_owned()).collect();
    assert_eq!(lines, ["PURGE /wiki/A HTTP/1.1", "PURGE /wiki/B HTTP/1.1"]);
}

#[test]
fn what_a_stopped_attempt_used_is_still_counted() {
    let mock = echo();
    let site = acme(&[], &["--allow-http", &mock.url(), "--timeout", "1h"]);
    let _daemon = site.serve(&["--lease", "1s"]);
    site.enqueue("work", &format!("steps POST {} hello; sleep 3000000", mock.url()));
    wait_until("the request", || mock.requests().len() == 1);
    site.ok(&["queue", "delete", "work"]);
    wait_until("its usage", || {
        site.used("acme", "http_sent_bytes") == 5 && site.used("acme", "peak_memory_bytes") > 0
    });
}

#[test]
fn a_guest_s_timeouts_for_connecting_and_between_bytes_hold() {
    let servers = [(); 2].map(|()| SilentServer::start());
    let (silent, stalling) = (servers[0].url().replace("http:", "https:"), servers[1].url());
    let site = Site::new();
    // The attempt's timeout is less than the daemon's own for connecting.
    let flags =
        ["--allow-http", &silent, "--allow-http", &stalling, "--timeout", "9s", "--max-attempts", "1"];
    site.deploy_puppet("work", &flags);
    let _daemon = site.serve(&[]);
    let fetch =
        |url: &str| site.start(&["enqueue", "work", &format!("steps impatient-GET {url} 200"), "--wait"]);
    assert_contains(&fetch(&silent).finish().ok(), &["ConnectionTimeout"]);

    let mut fetching = fetch(&stalling);
    let mut stream = servers[1].wait_for_requests(1).remove(0);
    stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 10\r\n\r\nhalf").unwrap();
    assert_contains(&fetching.finish().ok(), &["connection read timeout"]);
}
