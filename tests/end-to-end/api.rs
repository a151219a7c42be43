//! The API over HTTP, and who may call it.

use std::{
    io::{Read, Write},
    net::TcpStream,
};

use jobcell_test_support::{DEADLINE, example_guest, repository, wait_until};
use serde_json::{Value, json};

use crate::site::{BINARY, Running, Site, assert_contains, puppet};

/// `request` is a method and a path. Returns the status and the body.
pub(crate) fn send(daemon: &Running, request: &str, headers: &str, body: &[u8]) -> (u16, String) {
    let mut stream = TcpStream::connect(daemon.url().trim_start_matches("http://")).unwrap();
    stream.set_read_timeout(Some(DEADLINE)).unwrap();
    let length = if headers.contains("Content-Length") {
        String::new()
    } else {
        format!("Content-Length: {}\r\n", body.len())
    };
    let head = format!("{request} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n{length}{headers}\r\n");
    stream.write_all(&[head.as_bytes(), body].concat()).unwrap();
    let mut response = String::new();
    stream.read_to_string(&mut response).unwrap();
    (response[9..12].parse().unwrap(), response.split_once("\r\n\r\n").unwrap().1.to_owned())
}

pub(crate) fn bearer(token: &str) -> String {
    format!("Authorization: Bearer {token}\r\n")
}

pub(crate) fn get(daemon: &Running, path: &str, token: Option<&str>) -> (u16, String) {
    send(daemon, &format!("GET {path}"), &token.map(bearer).unwrap_or_default(), b"")
}

pub(crate) fn token(site: &Site, tenant: &str, scopes: &str) -> String {
    site.ok(&["token", "create", "--tenant", tenant, "--scope", scopes]).trim().to_owned()
}

fn specification(daemon: &Running) -> Value {
    serde_json::from_str(&get(daemon, "/openapi.json", None).1).unwrap()
}

#[test]
fn the_specification_describes_every_route_and_refers_to_nothing_missing() {
    let site = Site::new();
    let specification = specification(&site.serve(&[]));
    let text = specification.to_string();
    for reference in text.split(r##""$ref":"#"##).skip(1).map(|rest| rest.split('"').next().unwrap()) {
        assert!(specification.pointer(reference).is_some(), "{reference}");
    }
    let enqueue = &specification["paths"]["/v1/queues/{type}/jobs"]["post"];
    assert_contains(&enqueue["parameters"].to_string(), &["idempotency_key", "order_key", "\"type\""]);
    assert_eq!(enqueue["security"], json!([{"token": ["enqueue"]}]));
    assert_contains(
        &specification["components"]["schemas"]["Job"].to_string(),
        &["failures", "result_base64"],
    );
}

#[test]
fn every_route_needs_a_token_with_the_scope_that_the_specification_names() {
    let site = Site::new();
    let daemon = site.serve(&[]);
    site.ok(&["tenant", "create", "acme"]);
    let scopes = ["enqueue", "read", "deploy", "metrics", "admin"];
    let tokens = scopes.map(|scope| (scope, token(&site, "default", scope)));
    let of_acme = bearer(&token(&site, "acme", "admin"));
    let foreign = of_acme.clone() + "Jobcell-Tenant: default\r\n";

    let specification = specification(&daemon);
    let paths = specification["paths"].as_object().unwrap();
    assert!(paths.len() > 40);
    for (path, (method, operation)) in
        paths.iter().flat_map(|(path, item)| item.as_object().unwrap().iter().map(move |it| (path, it)))
    {
        let route = format!("{} {path}", method.to_uppercase());
        let needed = operation["security"][0]["token"][0].as_str().unwrap_or("any");
        let query = if route == "GET /v1/queues/{type}/jobs" { "?state=ready" } else { "" };
        let request = route
            .replace("{type}", "work")
            .replace("batches/{id}", "batches/abc")
            .replace("{id}", "work.abc")
            .replace("{name}", "default")
            .replace("{key}", "k")
            .replace("{language}", "js")
            .replace("{digest}", &"0".repeat(64))
            + query;
        let status = |headers: &str| send(&daemon, &request, headers, b"").0;
        assert_eq!([status(""), status(&bearer("jobcell_default_00"))], [401; 2], "{route}");
        assert_eq!(status(&foreign) == 403, needed != "any", "{route}");
        assert!(needed != "operator" || status(&of_acme) == 403, "{route}");
        for (scope, token) in &tokens {
            let needs_two = operation["security"][0]["token"][1].is_string();
            let is_allowed = ([*scope, "any"].contains(&needed) && !needs_two) || *scope == "admin";
            assert_eq!([401, 403].contains(&status(&bearer(token))), !is_allowed, "{route} with {scope}");
        }
    }
    assert_eq!(get(&daemon, "/healthz", None).0, 200);
    wait_until("the daemon to be ready", || daemon.is_ready());
}

#[test]
fn the_commands_work_through_a_daemon_and_a_tenant_sees_only_its_own() {
    let site = Site::new();
    let daemon = site.serve(&[]);
    site.ok(&["tenant", "create", "acme"]);
    let (token, url) = (token(&site, "acme", "deploy,enqueue,read"), daemon.url());
    let remote = |arguments: &[&str]| site.run(&[arguments, &["--url", &url, "--token", &token]].concat());
    let others = site.enqueue("a/b é", "not acme's");

    remote(&["deploy", &puppet(), "--type", "a/b é"]).ok();
    assert_contains(&remote(&["enqueue", "a/b é", "context", "--wait"]).ok(), &[" acme a/b é 1/5"]);
    assert_eq!(remote(&["status", "--json"]).ok().lines().count(), 1);
    assert_contains(&remote(&["job", &others]).refused(), &["there is no job"]);
    assert_contains(&remote(&["retry", "--type", "work"]).refused(), &["lacks the scope `control`"]);
    assert_contains(&site.refused(&["status", "--url", &url]), &["needs a token", "token create"]);

    assert_eq!(site.json_lines(&["status"]).len(), 2);
    assert_eq!(site.json(&["status", "--tenant", "acme"])["done"], 1);
    assert_contains(&site.refused(&["enqueue", "work", "--tenant", "acne"]), &["tenant create acne"]);

    // The flag beats the environment, which names a Redis here.
    let by_flag = site
        .spawn(site.command(BINARY, &["status", "--redis", &site.redis().url()]).env("JOBCELL_URL", &url))
        .finish();
    by_flag.ok();
}

#[test]
fn a_producer_needs_only_http() {
    let site = Site::new();
    site.deploy_puppet("work", &[]);
    let daemon = site.serve(&[]);
    let authorization = bearer(&token(&site, "default", "enqueue,read"));
    let call = |request: &str, body: &[u8]| {
        let (status, body) = send(&daemon, request, &authorization, body);
        (status, serde_json::from_str::<Value>(&body).unwrap())
    };
    let wait = |enqueued: &Value| {
        call(&format!("GET /v1/jobs/{}?wait=50s", enqueued["id"].as_str().unwrap()), b"").1
    };

    let (_, enqueued) = call("POST /v1/queues/work/jobs?awaited=true&delay=5ms", b"\xff\x00");
    assert_eq!(wait(&enqueued)["result_base64"], "/wA=");
    let jobs = json!([{"payload": "text", "dedup": "d"}, {"payload_base64": "aGk=", "dedup": "d"}]);
    let (_, bulk) = call("POST /v1/queues/work/jobs/bulk", jobs.to_string().as_bytes());
    assert_eq!(
        (&wait(&bulk["items"][1])["result"], &bulk["items"][1]["duplicate"]),
        (&json!("text"), &json!(true))
    );

    for (request, body, status, detail) in [
        ("POST /v1/queues/work/jobs?dealy=1s", "", 400, "unknown field `dealy`"),
        ("POST /v1/queues/%7Bx%7D/jobs", "", 400, "not a valid job type"),
        ("POST /v1/queues/work/jobs/bulk", r#"[{}, {"dedup": ""}]"#, 400, "nothing was enqueued; job 2"),
        (
            "POST /v1/queues/work/jobs/bulk",
            &format!("[{}{{}}]", "{},".repeat(10_000)),
            400,
            "more than 10000 jobs",
        ),
        ("POST /v1/queues/work/jobs/bulk", "[{", 400, "not the JSON"),
        ("GET /v1/queues/work/jobs?state=asleep", "", 400, "use one of ready"),
        ("GET /v1/queues/work/jobs?state=done&cursor=x", "", 400, "not a valid cursor"),
        ("GET /v2", "", 404, "no route"),
        ("PATCH /v1/queues", "", 405, "no route"),
        ("POST /metrics", "", 405, "no route"),
    ] {
        let (found, problem) = call(request, body.as_bytes());
        assert_eq!((found, &problem["status"]), (status, &json!(status)), "{request}");
        assert_contains(problem["detail"].as_str().unwrap(), &[detail]);
    }
    // Refused on its word, before any of it is sent.
    let huge = authorization.clone() + "Content-Length: 9000000000\r\n";
    assert_eq!(send(&daemon, "POST /v1/queues/work/jobs", &huge, b"").0, 413);
    assert_eq!(site.count("work", "done") + site.count("work", "ready"), 2);
}

#[test]
fn the_snippet_in_the_docs_enqueues_a_job_and_prints_its_result() {
    let site = Site::new();
    site.ok(&["deploy", example_guest("markdown").to_str().unwrap(), "--type", "markdown"]);
    let (daemon, token) = (site.serve(&[]), token(&site, "default", "enqueue,read"));
    let page = std::fs::read_to_string(repository().join("docs/reference/api.md")).unwrap();
    let (_, producers) = page.split_once("## Producers").unwrap();

    let snippet = producers.split("```sh\n").nth(1).unwrap().split("```").next().unwrap();
    let mut command = site.command("sh", &["-c", snippet]);
    command.env("JOBCELL_URL", daemon.url()).env("JOBCELL_TOKEN", &token);
    assert_contains(&site.spawn(&mut command).finish().ok(), &["<h1>Hello</h1>"]);
}

#[test]
fn an_idle_connection_outlasts_a_load_balancer_s_and_is_closed_at_the_timeout() {
    let site = Site::new();
    assert_contains(&site.ok(&["serve", "--help"]).replace(char::is_whitespace, ""), &["[default:620s]"]);
    let daemon = site.serve(&["--idle-timeout", "1s"]);
    let mut stream = TcpStream::connect(daemon.url().trim_start_matches("http://")).unwrap();
    stream.set_read_timeout(Some(DEADLINE)).unwrap();
    stream.write_all(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n").unwrap();
    assert_contains(&std::io::read_to_string(stream).unwrap(), &["alive"]);
}

#[test]
fn a_repeat_with_the_same_idempotency_header_makes_no_second_job() {
    let site = Site::new();
    site.ok(&["schedule", "set", "often", "--type", "idle", "--cron", "@yearly"]);
    let (daemon, token) = (site.serve(&[]), bearer(&token(&site, "default", "admin")));
    let post = |path: &str, key: &str| {
        let headers = format!("{token}Idempotency-Key: {key}\r\n");
        send(&daemon, &format!("POST /v1/{path}"), &headers, b"[{}, {}]").1
    };
    for (path, key) in
        [("queues/idle/jobs", "a"), ("queues/idle/jobs/bulk", "b"), ("schedules/often/run", "c")]
    {
        let first = post(path, key);
        assert_contains(&first, &[r#""duplicate":false,"no_handler":true"#]);
        assert_eq!(post(path, &format!("\"{key}\"")), first.replace("false", "true"));
    }
    assert_eq!(site.count("idle", "ready"), 4);
    assert_contains(&post("queues/idle/jobs?idempotency_key=other", "a"), &[r#""duplicate":false"#]);

    let briefly = || post("queues/idle/jobs/bulk?idempotency_window=1ms", "brief");
    briefly();
    wait_until("the key to be forgotten", || briefly().contains(r#""duplicate":false"#));

    site.deploy_puppet("idle", &[]);
    assert!(!post("queues/idle/jobs", "d").contains("no_handler"));
}

#[test]
fn a_wait_says_that_there_is_no_handler_and_no_daemon() {
    let site = Site::new();
    let mut waiting = site.start(&["enqueue", "idle", "done at last", "--wait"]);
    assert_contains(&waiting.wait_for_log("no daemon is claiming"), &["jobcell serve"]);
    assert_contains(&waiting.log(), &["none is deployed for `idle`"]);
    site.deploy_puppet("idle", &[]);
    let _daemon = site.serve(&[]);
    assert_eq!(waiting.finish().ok(), "done at last");
}
