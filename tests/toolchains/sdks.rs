//! What every SDK promises, and each language's own traps.

use std::{fs, io::Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use jobcell_test_support::{HttpMock, repository, wait_for, wait_until};
use serde_json::{Value, json};

use crate::{
    project::Project,
    site::{Site, assert_contains},
};

const HOUR_MS: i64 = 3_600_000;

fn puppet(language: &str, file: &str) -> Project {
    let project = Project::new(Site::new(), language);
    let source = repository().join("tests/guests/sdk-puppets").join(file.trim_start_matches("src/"));
    project.edit(file, |_| fs::read_to_string(source).unwrap());
    project.edit("jobcell.toml", |manifest| {
        manifest.replace("= false", "= true").replace("allow_steps = true", "")
    });
    project
}

fn server() -> HttpMock {
    HttpMock::start(|request, _| match request.head.split(' ').nth(1) {
        Some("/moved") => ("302 Found\r\nlocation: /here\r\nset-cookie: visited=yes", String::new()),
        _ => ("200 OK", format!("got {}", request.body)),
    })
}

impl Project {
    fn told(&self, verb: &str) -> Value {
        self.attempt(&json!({ "do": verb }).to_string(), &[])
    }

    fn told_to_call(&self, verb: &str, url: &str) -> Value {
        self.attempt(&json!({ "do": verb, "url": url }).to_string(), &["--allow-http", url])
    }
}

#[track_caller]
fn assert_fails(report: &Value, cause: &str, parts: &[&str]) {
    assert_eq!(report["failures"][0]["cause"], cause, "{report}");
    assert_contains(report["failures"][0]["message"].as_str().unwrap(), parts);
}

fn keeps_the_common_promises(project: &Project, file: &str, crash: &str) {
    assert_eq!(project.told("text")["result"], "é");
    assert_eq!(
        project.attempt(
            "\u{feff}{\"do\": \"json\", \"lines\": [{\"count\": 2}, {\"count\": 3}], \"new\": 1}",
            &[]
        )["result"],
        r#"{"total":5}"#
    );
    let nothing = project.told("nothing");
    assert_eq!(nothing["result"], "");
    assert_contains(nothing["log"].as_str().unwrap(), &["printed"]);
    assert_fails(&project.attempt("{", &[]), "rejected", &[]);
    assert_fails(&project.attempt(r#"{"do": "json", "lines": [{"count": "2"}]}"#, &[]), "rejected", &[]);

    project.passes(
        "payload = '{\"do\": \"retry\"}'\nexpect = { cause = 'error', message = 'later', delay = '1500ms' }",
    );
    project.passes(
        "payload = '{\"do\": \"snooze\"}'\nexpect = { outcome = 'snoozed', message = 'later', delay = '2s' }",
    );
    assert_fails(&project.told("abandon"), "rejected", &["never"]);
    assert_fails(&project.told("crash"), crash, &["as told", &project.place_of(file, "line of the crash")]);

    let effects =
        project.attempt(r#"{"do": "effects"}"#, &["--with-state", "seen=old", "--with-config", "colour=red"]);
    assert_eq!(
        effects["state"],
        json!([{ "key": "count", "add": 2 }, { "key": "seen", "set": r#"["old","red"]"# }]),
        "{effects}"
    );
    let mut children = effects["children"].clone();
    // Only some SDKs always ask for it.
    children[0].as_object_mut().unwrap().remove("id");
    assert_eq!(children, json!([{ "type": "greet", "payload": r#"{"do":"nothing"}"#, "delay_ms": 3000 }]));

    let child = json!({
        "type": "next", "payload": "", "delay_ms": 0, "debounce": "d", "max_wait_ms": 1000, "idempotency_key": "i", "order_key": "o",
        "priority": "high", "expires_in_ms": 2000, "follow_up": "last", "follow_up_data": "[7]", "join_batch": true,
    });
    let mut children = project.told("options")["children"].clone();
    children[0].as_object_mut().unwrap().remove("id");
    assert_eq!(children, json!([child]));

    fs::create_dir(project.root.join("assets")).unwrap();
    project.edit("assets/end.txt", |_| "!".into());
    project.edit("loud.txt", |_| "ZOË!".into());
    project.edit("jobcell.toml", |manifest| manifest + "assets = 'assets'\n");
    project.passes(
        "payload = '{\"do\": \"files\"}'\nfiles.'a/note.txt' = 'Zoë'\n\
         [expect]\noutput_files.'b/loud.txt'.path = 'loud.txt'\nchildren = [{ type = 'next', files = ['loud'] }]",
    );
    project.edit("case.job", |case| case.replace(".path = 'loud.txt'", " = 'quiet'"));
    let failed = String::from_utf8(project.run(&["test", "case.job"]).stdout).unwrap();
    assert_contains(&failed, &["expected /out/b/loud.txt to be `quiet`, and it is `ZOË!`"]);

    let server = server();
    assert_eq!(project.told_to_call("http", &server.url())["result"], r#"200 got {"n":1}"#);
    let refused = project.attempt(&json!({ "do": "http", "url": server.url() }).to_string(), &[]);
    assert_contains(refused["failures"][0]["message"].as_str().unwrap(), &["--allow-http"]);

    let [first, second] = [(); 2]
        .map(|()| serde_json::from_str::<Value>(project.told("random")["result"].as_str().unwrap()).unwrap());
    assert!(first[0] != second[0] && first[1] != second[1], "{first} {second}");
}

fn checks_what_its_types_cannot(project: &Project) {
    assert_fails(&project.told("unwritable"), "exception", &["TypeError", "JSON"]);
    assert_fails(&project.told("negative-delay"), "exception", &["not negative"]);
    assert_fails(&project.told("time-and-delay"), "exception", &["`at`", "not both"]);
    assert_fails(&project.told("bad-time"), "exception", &["a time must"]);
}

fn keeps_its_promises_in_a_daemon(project: &Project) {
    let site = &project.site;
    for name in ["shared_token", "private"] {
        site.set_secret(name, "hush-hush", &[]).ok();
    }
    project.run(&["deploy", "--allow-secrets", "shared_"]).ok();
    let _daemon = site.serve(&[]);
    assert_eq!(ask(site, &json!({ "do": "secrets" })), json!([9, null]));
    knows_its_job(site);
    expires_and_scans_state(site);
    makes_and_reads_batches(site);
    puts_a_child_in_a_batch_for_a_set_time(site);
}

/// Waits until the command succeeds with that field not null, because a job's effects can come after its result.
fn shown_with(site: &Site, arguments: &[&str], field: &str) -> Value {
    wait_for(&format!("{arguments:?} to have {field}"), || {
        let shown = serde_json::from_slice::<Value>(&site.run(&[arguments, &["--json"]].concat()).stdout);
        shown.ok().filter(|shown| !shown[field].is_null())
    })
}

/// For a job that returns JSON.
#[track_caller]
fn result_of(site: &Site, id: &str) -> Value {
    let job = shown_with(site, &["job", id], "finished_at");
    assert_eq!(job["state"], "done", "{job}");
    serde_json::from_str(job["result"].as_str().unwrap()).unwrap()
}

#[track_caller]
fn ask(site: &Site, payload: &Value) -> Value {
    result_of(site, &site.enqueue("greet", &payload.to_string()))
}

#[track_caller]
fn unix_ms(time: &Value) -> i64 {
    time.as_str().unwrap().parse::<Timestamp>().unwrap().as_millisecond()
}

/// The puppet answers with when it was enqueued, its tick, its schedule, parent and batch, and its keys.
fn knows_its_job(site: &Site) {
    let payload = r#"{"do": "context"}"#;
    let keys = ["--order-key", "o", "--dedup", "d", "--idempotency-key", "i", "--root", "r"];
    let id = site.enqueue_with("greet", payload, &keys);
    assert_eq!(
        result_of(site, &id),
        json!([unix_ms(&site.job(&id)["enqueued_at"]), null, [null, null, null], ["o", "d", null, "i", "r"]])
    );
    let id = site.enqueue_with("greet", payload, &["--debounce", "b", "--delay", "1ms"]);
    assert_eq!(result_of(site, &id)[3], json!([null, null, "b", null, null]));

    let tick = "2026-01-01T00:00:00Z";
    site.ok(&["schedule", "set", "yearly", "--type", "greet", "--cron", "@yearly", "--payload", payload]);
    let scheduled = result_of(site, site.ok(&["schedule", "run", "yearly", "--tick", tick]).trim());
    assert_eq!(scheduled[1], unix_ms(&json!(tick)));
    assert_eq!(scheduled[2], json!(["yearly", null, null]));
}

fn expires_and_scans_state(site: &Site) {
    site.ok(&["enqueue", "greet", r#"{"do": "expire"}"#, "--wait"]);
    let now_ms = Timestamp::now().as_millisecond();
    let minutes_left = |entry: &Value| {
        let time = Some(&entry["expires_at"]).filter(|time| !time.is_null());
        time.map(|time| (unix_ms(time) - now_ms + 30_000) / 60_000)
    };
    let listed = site.json_lines(&["state", "list", "a/"]);
    assert_eq!(
        Value::from_iter(listed.iter().map(|entry| json!([entry["key"], minutes_left(entry)]))),
        json!([["a/1", 60], ["a/2", 60], ["a/3", 60], ["a/4", null]])
    );

    // It deletes the keys as it scans them.
    assert_eq!(
        ask(site, &json!({ "do": "scan" })),
        json!([[["a/3", "3"], ["a/4", "3"]], [["a/1", 1], ["a/2", 2], ["a/3", 3], ["a/4", 3]]])
    );
    assert!(site.json_lines(&["state", "list", "a/"]).is_empty());
    assert_eq!(site.ok(&["state", "get", "b/1"]), "3");
}

/// As a follow-up, the puppet answers with its data, the batch's results and the batch's failures.
fn makes_and_reads_batches(site: &Site) {
    let fan_out = |verbs: &[&str]| {
        let parent = site.enqueue("greet", &json!({ "do": "fan-out", "children": verbs }).to_string());
        let (batch, children): (String, Vec<String>) =
            serde_json::from_value(result_of(site, &parent)).unwrap();
        (parent, shown_with(site, &["batch", "show", &batch], "finished_at"), children)
    };

    let (parent, batch, children) = fan_out(&["context", "text", "nothing", "abandon"]);
    assert_eq!(json!([batch["total"], batch["succeeded"], batch["failed"]]), json!([4, 3, 1]));
    assert_eq!(result_of(site, &children[0])[2], json!([null, parent, batch["id"]]));
    let mut results = [(&children[0], site.job(&children[0])["result"].clone()), (&children[1], json!("é"))];
    results.sort_by_key(|(id, _)| *id);
    assert_eq!(
        result_of(site, batch["follow_up"].as_str().unwrap()),
        json!([[7], results, [[children[3], "abandoned", "rejected", "never"]]])
    );

    let (_, batch, children) = fan_out(&["text"]);
    assert_eq!(
        result_of(site, batch["on_success"].as_str().unwrap()),
        json!([[7], [[children[0], "é"]], []])
    );
}

fn puts_a_child_in_a_batch_for_a_set_time(site: &Site) {
    let batch = site.ok(&["batch", "create"]).trim().to_owned();
    let at_ms = Timestamp::now().as_millisecond() + HOUR_MS;
    let ids = ask(site, &json!({ "do": "join", "batch": batch, "at_ms": at_ms }));
    let child = shown_with(site, &["job", ids[0].as_str().unwrap()], "due_at");
    assert_eq!((unix_ms(&child["due_at"]), &child["batch"]), (at_ms, &json!(batch)));
    wait_until("the batch to be sealed", || site.json(&["batch", "show", &batch])["sealed"] == true);
}

/// A case in which the handler is to return the inflated body of a reply.
fn gzipped(verb: &str, result: &str) -> String {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(b"inflated").unwrap();
    let body = BASE64_STANDARD.encode(gzip.finish().unwrap());
    format!(
        "payload = '{{\"do\": \"{verb}\", \"url\": \"https://a.test\"}}'\nexpect.result = '{result}'\n\
         [[http]]\nurl = 'https://a.test/moved'\nheaders.content-encoding = 'gzip'\nbody.base64 = '{body}'"
    )
}

#[test]
fn the_rust_sdk_keeps_its_promises() {
    let project = puppet("rust", "src/lib.rs");
    keeps_the_common_promises(&project, "src/lib.rs", "trap");
    assert_fails(
        &project.told("question-mark"),
        "error",
        &["invalid digit", &project.place_of("src/lib.rs", "line of the question")],
    );
    let unreadable = project.attempt(r#"{"do": "count"}"#, &["--with-state", "seen=old"]);
    assert_fails(&unreadable, "error", &["the state \"seen\" is not"]);
    keeps_its_promises_in_a_daemon(&project);
}

#[test]
fn the_python_sdk_keeps_its_promises() {
    let project = puppet("python", "src/handler.py");
    project.edit("pyproject.toml", |text| {
        text.replace(
            "[\"tzdata\"]",
            r#"["tzdata", "requests==2.34.2", "markdown==3.11.5", "openpyxl==3.1.5"]"#,
        )
    });
    project.edit("jobcell.toml", |text| text.replace("allow_http = []", "allow_http = ['https://a.test']"));
    keeps_the_common_promises(&project, "src/handler.py", "exception");
    checks_what_its_types_cannot(&project);

    assert_contains(
        project.told("crash")["failures"][0]["backtrace"].as_str().unwrap(),
        &["in run", "raise ValueError(\"as told\")"],
    );
    assert_fails(
        &project.attempt(r#"{"do": "json", "lines": [{}]}"#, &[]),
        "rejected",
        &["the payload.lines[0] lacks count"],
    );
    assert_fails(&project.told("exit"), "exception", &["SystemExit: 3"]);
    let reads =
        |verb| project.attempt(&json!({ "do": verb }).to_string(), &["--with-state", r#"seen={"a":[1]}"#]);
    assert_eq!(reads("abstract-hints")["result"], r#"{"a":[1]}"#);
    assert_fails(&reads("unknown-hint"), "exception", &["TypeError", "complex"]);
    assert_eq!(project.told("own-file")["result"], "\"\"\"Does");
    let library = project.told("library");
    assert_eq!(
        library["result"], r#"[["a,b"],"2026-07-01T12:00:00+02:00","80","xn--tda","<table>"]"#,
        "{library}"
    );
    project.edit("sales.csv", |_| "\u{feff}name,count\r\nZoë,2\r\nAda,1\r\nZoë,3\r\n".into());
    let office = project.attempt(r#"{"do": "office"}"#, &["--file", "sales.csv", "--out", "out"]);
    assert_eq!(
        office["result"], r#"[[["Ada",1],["Zoë",5]],38,["all.zip","sales.db","sales.xlsx"],[]]"#,
        "{office}"
    );
    let check = "import sqlite3, zipfile; print(sqlite3.connect('out/sales.db').execute('select count(*) from sales').fetchone(), \
        zipfile.ZipFile('out/all.zip').read('sales.csv') == open('sales.csv', 'rb').read())";
    assert_eq!(
        project.site.spawn(&mut project.command("python3", &["-c", check])).finish().ok(),
        "(3,) True\n"
    );
    assert_eq!(project.told("seeded")["result"], "331");
    let server = server();
    for (verb, result) in [("requests", r#"["got ","yes"]"#), ("urllib", "got ")] {
        let report = project.told_to_call(verb, &server.url());
        assert_eq!(report["result"], result, "{report}");
    }
    project.passes(&gzipped("requests", r#"["inflated", null]"#));
    keeps_its_promises_in_a_daemon(&project);
}

#[test]
fn the_javascript_sdk_keeps_its_promises() {
    let project = puppet("js", "src/handler.ts");
    project.edit("package.json", |text| text.replace("{}", r#"{ "zod": "4.6.7" }"#));
    project.edit("jobcell.toml", |text| text.replace("allow_http = []", "allow_http = ['https://a.test']"));
    keeps_the_common_promises(&project, "src/handler.ts", "exception");
    checks_what_its_types_cannot(&project);

    assert_fails(&project.told("crash"), "exception", &["ValueError"]);
    assert_eq!(
        project.told("large-file")["result"],
        r#"[["/tmp/a/large"],2500000,[1048576,1048576,402848],2400000]"#
    );
    assert_fails(&project.attempt(r#"{"do": "large-file"}"#, &["--disk", "2MB"]), "limit", &["--disk"]);
    for path in ["/in/new", "/assets/end.txt", "/out/../in/new", "/out/../../new", "/etc/new", "out/new"] {
        let report = project.attempt(&json!({ "do": "write", "url": path }).to_string(), &[]);
        assert_fails(&report, "exception", &[&format!("cannot write {path}: ")]);
    }
    assert_eq!(project.told("letters")["result"], "true");
    let server = server();
    assert_eq!(project.told_to_call("fetch", &server.url())["result"], "got ");
    project.passes(&gzipped("fetch", "inflated"));
    keeps_its_promises_in_a_daemon(&project);

    project.run(&["deploy", "--reuse", "--allow-files=false"]).ok();
    let _daemon = project.site.serve(&[]);
    project.site.ok(&["enqueue", "greet", r#"{"do": "leave-timer"}"#, "--wait"]);
    assert_eq!(project.site.ok(&["enqueue", "greet", r#"{"do": "timer-fired"}"#, "--wait"]), "false");
}

#[test]
fn a_go_program_has_the_same_sandbox_and_replays_too() {
    let project = puppet("go", "main.go");
    assert_eq!(project.attempt("look-around", &[])["result"], "true true 1");
    project.edit("note", |_| "hello".into());
    assert_eq!(project.attempt("files", &["--file", "note", "--out", "out"])["result"], "true true");
    assert_eq!(fs::read(project.root.join("out/a/b/copy")).unwrap(), b"hello");
    assert_fails(&project.attempt("exit", &[]), "exit", &["126 or more"]);
    assert_fails(&project.attempt("allocate", &["--memory", "32MiB"]), "memory", &["32.0 MiB"]);
    assert_fails(&project.attempt("flood", &[]), "limit", &["result"]);
    for endless in ["spin", "sleep"] {
        assert_fails(&project.attempt(endless, &["--timeout", "200ms"]), "timeout", &[]);
    }

    project.run(&["deploy", "--record", "--max-attempts", "1"]).ok();
    let _daemon = project.site.serve(&[]);
    let id = project.site.enqueue("greet", "gamble");
    let message =
        project.site.wait_for_state(&id, "abandoned")["failures"][0]["message"].as_str().unwrap().to_owned();
    assert_contains(&message, &["exited with status 2: panic: rolled"]);
    project.site.ok(&["export", &id, "-o", "bug.job"]);
    assert_contains(&project.site.refused(&["replay", "bug.job"]), &[&message, "ends as the case says"]);
}
