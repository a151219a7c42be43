//! What `deploy` refuses, and how a new version takes over.

use std::fs;

use jobcell_test_support::example_guest;

use crate::site::{Site, assert_contains, causes, puppet};

/// A handler that returns nothing, with `$NAME` parts to be changed.
const HANDLER: &str = r#"(component
  $IMPORT
  (core module $module
    (memory (export "memory") 1)
    $CORE
    (func (export "realloc") (param i32 i32 i32 i32) (result i32) i32.const 1024)
    (func (export "run") (param i32 i32) (result i32) $BODY i32.const 0))
  (core instance $core (instantiate $module))
  (type $postponement (record (field "message" string) (field "delay-ms" u64)))
  (type $uncaught (record (field "kind" string) (field "message" string) (field "trace" string)))
  (type $failure (variant (case "retry" string) (case "retry-after" $postponement) (case "snooze" $postponement)
    (case "abandon" string) (case "$CASE" $uncaught)))
  (func $run (param "payload" $PAYLOAD) (result (result (list u8) (error $failure)))
    (canon lift (core func $core "run") (memory (core memory $core "memory")) (realloc (core func $core "realloc"))))
  (instance $handler
    (export "postponement" (type $postponement))
    (export "uncaught" (type $uncaught))
    (export "failure" (type $failure))
    (export "$FUNCTION" (func $run)))
  (export "$EXPORT" (instance $handler)))"#;

fn handler(changes: &[(&str, &str)]) -> Vec<u8> {
    let defaults = [
        ("$IMPORT", ""),
        ("$CORE", ""),
        ("$BODY", ""),
        ("$CASE", "exception"),
        ("$PAYLOAD", "(list u8)"),
        ("$FUNCTION", "run"),
        ("$EXPORT", "jobcell:job/handler@1.0.0"),
    ];
    wat::parse_str(
        changes
            .iter()
            .chain(&defaults)
            .fold(HANDLER.to_owned(), |text, (name, part)| text.replace(name, part)),
    )
    .unwrap()
}

#[test]
fn a_bad_component_is_refused_with_the_fix_and_the_old_one_keeps_serving() {
    let site = Site::new();
    site.deploy_puppet("work", &[]);
    let _daemon = site.serve(&[]);
    let good = fs::read(puppet()).unwrap();
    let import =
        |name| handler(&[("$IMPORT", &format!(r#"(import "{name}" (instance (export "f" (func))))"#))]);

    for (component, found, expected) in [
        (vec![], "an empty file", "expected a WebAssembly component"),
        (
            b"<html>Not found</html>".to_vec(),
            "it begins \"<html>Not found<\"",
            "expected a WebAssembly component",
        ),
        (wat::parse_str("(module)").unwrap(), "a core WebAssembly module", "wasm32-wasip2"),
        (good[..good.len() / 2].to_vec(), "cannot be compiled", "copied whole"),
        (wat::parse_str("(component)").unwrap(), "exports nothing", "`jobcell:job/handler`"),
        (handler(&[("$EXPORT", "acme:app/handler")]), "exports `acme:app/handler`", "`jobcell:job/handler`"),
        (handler(&[("$FUNCTION", "go")]), "`run` is missing", "func(payload: list<u8>)"),
        (handler(&[("$PAYLOAD", "string")]), "func(payload: string)", "expected `func(payload: list<u8>)"),
        (handler(&[("$CASE", "oops")]), "oops", "unchanged copy"),
        (import("acme:app/database"), "acme:app/database", "expected only `jobcell:job`"),
        (import("jobcell:job/context@1.99.0"), "jobcell:job/context@1.99.0", "upgrade jobcell"),
        (handler(&[("$EXPORT", "jobcell:job/handler@2.0.0")]), "handler@2.0.0", "upgrade jobcell"),
        (handler(&[("$CORE", "(memory 4000)")]), "starts with 250.1 MiB", "its limit of 128.0 MiB"),
        (handler(&[("$CORE", &"(memory 1)".repeat(4))]), "too large for a sandbox", "memories"),
        (
            handler(&[("$CORE", &"(memory 1600)".repeat(2))]),
            "starts with 200.1 MiB",
            "its limit of 128.0 MiB",
        ),
        (vec![0; (64 << 20) + 1], "over the limit of 64.0 MiB", "[limits]"),
    ] {
        let error = site.refused(&["deploy", &site.write("bad.wasm", component), "--type", "work"]);
        assert_contains(&error, &["bad.wasm", found, expected, "\nhelp: "]);
    }
    for (flag, value, found) in [
        ("--memory", "512KiB", "--memory"),
        ("--memory", "5GiB", "at most 4GiB"),
        ("--timeout", "0s", "1ms to 24h"),
        ("--max-attempts", "0", "at least 1"),
    ] {
        assert_contains(&site.refused(&["deploy", &puppet(), "--type", "work", flag, value]), &[found]);
    }
    assert_eq!(site.ok(&["enqueue", "work", "still here", "--wait"]), "still here");

    site.ok(&["deploy", &site.write("good.wasm", handler(&[])), "--type", "work"]);
    assert_eq!(site.ok(&["enqueue", "work", "replaced", "--wait"]), "");
}

#[test]
fn what_only_hand_written_wasm_can_do_is_bounded_too() {
    let site = Site::on(None);
    let grow_table = "(drop (table.grow (ref.null func) (i32.const 100000))) unreachable";
    let grow_both =
        "(drop (memory.grow 0 (i32.const 1500))) (drop (memory.grow 1 (i32.const 1500))) unreachable";
    let bad_result =
        "(i32.store (i32.const 8) (i32.const 1000)) (i32.store (i32.const 12) (i32.const 70000))";
    for (core, body, cause) in [
        ("(func $forever (loop (br 0))) (start $forever)", "", "timeout"),
        ("(table 1 funcref)", grow_table, "limit"),
        ("(memory 1)", grow_both, "memory"),
        ("", bad_result, "trap"),
    ] {
        let file = site.write("guest.wasm", handler(&[("$CORE", core), ("$BODY", body)]));
        let ran = site.run(&["run", &file, "--timeout", "1s", "--json"]);
        assert_eq!(causes(&serde_json::from_slice(&ran.stdout).unwrap()), [cause], "{ran:?}");
    }
}

#[test]
fn a_function_name_that_expands_without_end_is_cut_short() {
    // Each tuple holds two back-references to the one before it.
    let (mut name, mut previous) = ("INvC1a1fTuuE".to_owned(), 8);
    let digit = |number: usize| {
        b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"[number % 62] as char
    };
    for _ in 0..40 {
        let reference = format!("B{}{}_", digit((previous - 1) / 62), digit(previous - 1));
        previous = name.len();
        name += &format!("T{reference}{reference}E");
    }
    let site = Site::on(None);
    let guest = handler(&[("$CORE", &format!("(func $_R{name}E unreachable)")), ("$BODY", "(call 0)")]);
    let ran = site.run(&["run", &site.write("guest.wasm", guest), "--json"]);
    let report: serde_json::Value = serde_json::from_slice(&ran.stdout).unwrap();
    let backtrace = report["failures"][0]["backtrace"].as_str().unwrap();
    assert!(backtrace.starts_with(" 0: a::f::<((), ()), ((") && backtrace.len() < 300, "{backtrace}");
}

#[test]
fn a_deploy_reaches_every_daemon_and_running_jobs_keep_their_version() {
    let site = Site::new();
    site.deploy_puppet("work", &[]);
    let elsewhere = site.path().join("another machine");
    let _daemons = [site.serve(&[]), site.serve(&["--data", elsewhere.to_str().unwrap()])];
    let markdown = example_guest("markdown").display().to_string();
    // Compiles it now, so that the deploy below is quick.
    site.ok(&["run", &markdown]);

    let running = site.enqueue("work", "sleep 3000");
    site.wait_for_state(&running, "claimed");
    site.ok(&["deploy", &markdown, "--type", "work"]);
    site.ok(&["enqueue", "work", "--jsonl", &site.write("jobs.jsonl", "1\n".repeat(500))]);

    site.wait_for_count("work", "done", 501);
    for job in site.json_lines(&["jobs", "--type", "work", "--state", "done"]) {
        assert_eq!(job["result"], if job["id"] == *running { "sleep 3000" } else { "<p>1</p>\n" });
    }
}

#[test]
fn a_job_waits_unclaimed_until_its_type_has_a_handler() {
    let site = Site::new();
    let _daemon = site.serve(&[]);
    let mut producer = site.start(&["enqueue", "work", "hello", "--wait", "--json"]);
    producer.wait_for_log("none is deployed for `work`");
    assert_eq!(site.count("work", "ready"), 1);

    site.deploy_puppet("work", &[]);
    assert_contains(&producer.finish().ok(), &[r#""attempts":1"#, r#""result":"hello""#]);
}

#[test]
fn a_damaged_file_in_the_cache_is_compiled_again() {
    let site = Site::on(None);
    site.ok(&["run", &puppet()]);
    let files = fs::read_dir(site.path().join("data/cache")).unwrap().map(|entry| entry.unwrap().path());
    let cached = files.max_by_key(|path| path.metadata().unwrap().len()).unwrap();
    let sound = fs::read(&cached).unwrap();
    let mut garbled = sound.clone();
    // In the machine code, where loading finds nothing wrong.
    garbled[20_000..200_000].fill(0xcc);
    for damaged in [&b"not machine code"[..], &sound[..sound.len() / 2], &garbled] {
        fs::write(&cached, damaged).unwrap();
        assert_eq!(site.ok(&["run", &puppet(), "hello"]), "hello");
        assert!(fs::read(&cached).unwrap() == sound);
    }
}
