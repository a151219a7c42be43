//! Spans, as OpenTelemetry's own types read them.

use jobcell_test_support::{Database, Engine, HttpMock, SilentServer, Smtp, repository, wait_for};
use serde_json::{Value, json};

use crate::site::{BINARY, Running, Site, assert_contains};

const TRACE: &str = "4bf92f3577b34da6a3ce929d0e0e4736";

const PRODUCER: &str = "00f067aa0ba902b7";

fn start_collector(site: &Site) -> (Running, String) {
    let mut python = site.command(repository().join("target/tools/traces/bin/python").to_str().unwrap(), &[]);
    let collector = site.spawn(python.arg(repository().join("tests/traces/collector.py")));
    let url =
        wait_for("the collector's address", || collector.printed().strip_suffix('\n').map(String::from));
    (collector, url)
}

fn serve(site: &Site, collector: &str, more: &[(&str, &str)]) -> Running {
    let mut command = site.command(BINARY, &["serve"]);
    command.env("OTEL_EXPORTER_OTLP_ENDPOINT", collector).env("OTEL_BSP_SCHEDULE_DELAY", "20");
    site.spawn(command.envs(more.iter().copied()))
}

fn span(collector: &Running, name: &str) -> Value {
    wait_for(name, || {
        collector.printed().lines().flat_map(serde_json::from_str::<Value>).find(|span| span["name"] == name)
    })
}

#[test]
fn an_attempt_has_a_span_with_its_steps_and_calls_inside_and_later_jobs_continue_the_trace() {
    let (site, database, smtp) = (Site::new(), Database::start(Engine::Postgres), Smtp::start("none"));
    let server = HttpMock::start(|_, _| ("200 OK", String::new()));
    let (collector, url) = start_collector(&site);
    site.set_connection("db", &database.url(), &[]).ok();
    site.set_connection("smtp", &smtp.url(), &[]).ok();
    site.deploy_with_steps(
        "flow",
        &["--allow-http", &server.url(), "--allow-connection=db,smtp", "--allow-children"],
    );
    for job_type in ["child", "after"] {
        site.deploy_puppet(job_type, &[]);
    }
    let _daemon = serve(&site, &url, &[("OTEL_EXPORTER_OTLP_HEADERS", "api-key=7")]);
    let code =
        format!("run work GET {}/hush?hush, sql select 'hush', mail hush, child child x", server.url());
    let id = site.enqueue_with(
        "flow",
        &code,
        &["--traceparent", &format!("00-{TRACE}-{PRODUCER}-01"), "--follow-up=after"],
    );

    let (attempt, step) = (span(&collector, "process flow"), span(&collector, "step work"));
    let expected = json!({
        "trace": TRACE, "parent": PRODUCER, "kind": "SPAN_KIND_CONSUMER", "service.name": "jobcell", "api-key": "7",
        "messaging.system": "jobcell", "messaging.operation.type": "process", "messaging.destination.name": "flow",
        "messaging.message.id": id, "jobcell.outcome": "done", "jobcell.attempt": 1,
    });
    expected
        .as_object()
        .unwrap()
        .iter()
        .for_each(|(name, value)| assert_eq!(&attempt[name], value, "{attempt}"));
    assert!(attempt["jobcell.waited_ms"].is_u64(), "{attempt}");
    for (parent, names) in [
        (&attempt, ["step work", "process child", "process after"]),
        (&step, ["GET", "SELECT db", "send mail"]),
    ] {
        for inner in names.map(|name| span(&collector, name)) {
            assert_eq!((&inner["trace"], &inner["parent"]), (&attempt["trace"], &parent["id"]), "{inner}");
        }
    }
    let request = span(&collector, "GET");
    assert_eq!(request["http.response.status_code"], 200);
    assert_contains(
        &server.requests()[0].head,
        &[&format!("00-{TRACE}-{}-01", request["id"].as_str().unwrap())],
    );
    assert!(!collector.printed().contains("hush"), "{}", collector.printed());
    assert!(!site.results("after")[0].contains(TRACE), "a follow-up's payload stays as it was");
}

#[test]
fn a_job_without_a_trace_begins_one_and_the_last_spans_are_sent_at_shutdown() {
    let site = Site::new();
    let (collector, url) = start_collector(&site);
    site.deploy_puppet("work", &[]);
    let mut daemon =
        serve(&site, &url, &[("OTEL_SERVICE_NAME", "jobs"), ("OTEL_BSP_SCHEDULE_DELAY", "600000")]);
    site.wait_for_state(&site.enqueue("work", "abandon no use"), "abandoned");
    daemon.stop().ok();
    let failed = span(&collector, "process work");
    let found =
        ["service.name", "parent", "error.type", "status", "jobcell.outcome"].map(|name| &failed[name]);
    assert_eq!(found, ["jobs", "", "rejected", "no use", "abandoned"]);
}

#[test]
fn jobs_run_while_the_collector_is_silent_or_cannot_be_used() {
    let (site, silent) = (Site::new(), SilentServer::start());
    let url = silent.url();
    site.deploy_puppet("work", &[]);
    // More than the exporter's queue holds.
    site.flood("default", "work", "", 5000);
    let daemon = serve(&site, &url, &[("OTEL_EXPORTER_OTLP_TIMEOUT", "600000")]);
    site.wait_for_count("work", "done", 5000);
    drop(daemon);

    let daemon = serve(&site, &url, &[("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc")]);
    assert_eq!(site.ok(&["enqueue", "work", "fine", "--wait"]), "fine");
    assert_contains(&daemon.wait_for_log("no traces are exported"), &["http/protobuf"]);
}

#[test]
fn without_tracing_follow_ups_still_get_the_producer_s_trace() {
    let (site, trace) = (Site::new(), format!("00-{TRACE}-{PRODUCER}-01"));
    site.deploy_puppet("work", &[]);
    let _daemon = site.serve(&[]);
    let batch = site.line(&["batch", "create", "--follow-up", "after"]);
    for payload in ["fine", "abandon no use"] {
        site.enqueue_with(
            "work",
            payload,
            &["--traceparent", &trace, "--follow-up", "after", "--batch", &batch],
        );
    }
    site.ok(&["batch", "seal", &batch]);
    site.wait_for_count("after", "ready", 3);
    assert_eq!(site.column(&["jobs", "--type", "after"], "traceparent"), [&*trace; 3]);
}
