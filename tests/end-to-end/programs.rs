//! Plain WASI programs as handlers.

use jobcell_test_support::test_guest;

use crate::site::{Site, assert_contains, causes};

fn program() -> String {
    test_guest("examples/program").display().to_string()
}

#[test]
fn a_program_s_status_decides_what_becomes_of_its_job() {
    let site = Site::new();
    site.ok(&["deploy", &program(), "--type", "plain", "--max-attempts", "2", "--backoff", "0s"]);
    let _daemon = site.serve(&[]);
    assert_eq!(site.ok(&["enqueue", "plain", "quiet é", "--wait"]), "QUIET É");
    assert_eq!(site.ok(&["enqueue", "plain", "exit 0", "--wait"]), "");
    for (payload, expected, message) in [
        ("exit 65", &["rejected"][..], "read exit 65"),
        ("exit 3", &["exit", "exit"], "exited with status 3: read exit 3"),
        ("panic", &["trap", "trap"], "program.rs:14"),
        ("flood", &["limit", "limit"], "over the limit of 8.0 MiB"),
    ] {
        let job = site.wait_for_state(&site.enqueue("plain", payload), "abandoned");
        assert_eq!(causes(&job), expected);
        assert_contains(job["failures"][0]["message"].as_str().unwrap(), &[message]);
    }
}

#[test]
fn a_program_s_environment_is_its_job_and_its_variables_alone() {
    let site = Site::new();
    site.ok(&["deploy", &program(), "--type", "plain"]);
    site.ok(&["config", "set", "colour", "red", "--type", "plain"]);
    site.set_secret("key", "hunter2", &["--type", "plain"]).ok();
    let _daemon = site.serve(&[]);
    let job = site.json(&["enqueue", "plain", "environment", "--wait"]);
    let expected = format!(
        "JOBCELL_JOB_ID={}\nJOBCELL_JOB_TYPE=plain\nJOBCELL_TENANT=default\nJOBCELL_ATTEMPT=1\nJOBCELL_MAX_ATTEMPTS=5\n\
         JOBCELL_TIMEOUT_MS=30000\nJOBCELL_ENQUEUED_AT={}\nJOBCELL_CONFIG_colour=red\nJOBCELL_SECRET_key=hunter2\n",
        job["id"].as_str().unwrap(),
        job["enqueued_at"].as_str().unwrap()
    );
    assert_eq!(job["result"], expected);
    assert_contains(&site.refused(&["handler", "set", "plain", "--reuse"]), &["cannot be reused"]);
}

#[test]
fn a_module_needs_a_start_and_only_wasi() {
    let site = Site::on(None);
    let module = |wat| site.write("module.wasm", wat::parse_str(wat).unwrap());
    assert_eq!(site.ok(&["run", &module(r#"(module (func (export "_start")))"#)]), "");
    assert_contains(
        &site.refused(&["run", &module(r#"(module (func (export "_start") (param i32)))"#)]),
        &["no function `_start`"],
    );
    let stranger = module(r#"(module (import "env" "system" (func)) (func (export "_start")))"#);
    assert_contains(&site.refused(&["run", &stranger]), &["env::system", "wasi_snapshot_preview1"]);
    let large = module(r#"(module (memory 4000) (func (export "_start")))"#);
    assert_contains(&site.refused(&["run", &large]), &["starts with 250.0 MiB"]);
}

#[test]
fn exceptions_atomics_and_garbage_collection_work_within_the_memory_limit() {
    let site = Site::on(None);
    let run = |declarations: &str, body: &str| {
        let wat = format!(r#"(module {declarations} (func (export "_start") {body}))"#);
        site.run(&["run", &site.write("module.wasm", wat::parse_str(wat).unwrap()), "--memory", "32MiB"])
    };
    run("(tag $jump)", "(block $caught (try_table (catch $jump $caught) (throw $jump)) unreachable)").ok();
    assert_contains(&run("(tag $jump)", "(throw $jump)").refused(), &["(trap)", "exception"]);
    run("(memory 1)", "(drop (i32.atomic.rmw.add (i32.const 0) (i32.const 1)))").ok();

    let types =
        "(type $bytes (array i8)) (type $link (struct (field (ref $bytes)) (field (ref null $link))))";
    let allocate = |next: &str| {
        format!(
            "(local $list (ref null $link)) (local $count i32)
             (loop $again
               (local.set $list (struct.new $link (array.new_default $bytes (i32.const 100000)) {next}))
               (br_if $again (i32.lt_u (local.tee $count (i32.add (local.get $count) (i32.const 1))) (i32.const 5000))))"
        )
    };
    run(types, &allocate("(ref.null $link)")).ok();
    assert_contains(&run(types, &allocate("(local.get $list)")).refused(), &["(memory)", "32.0 MiB"]);
}

#[test]
fn deploy_says_why_a_program_cannot_run() {
    let site = Site::new();
    // With this, a program that reached the compiler would be refused as not valid.
    let invalid = "(func (result i32))";
    for (wat, needs) in [
        (format!(r#"(module (import "env" "memory" (memory 1 1 shared)) {invalid})"#), "threads"),
        (format!(r#"(module (import "wasi" "thread-spawn" (func)) {invalid})"#), "threads"),
        (format!(r#"(component (core module (memory 1 1 shared) {invalid}))"#), "threads"),
        (format!(r#"(module (import "wasi_snapshot_preview1" "sock_open" (func)) {invalid})"#), "sockets"),
        (
            format!(r#"(component (import "wasi:cli/stdout@0.3.0" (instance)) (core module {invalid}))"#),
            "WASI 0.3",
        ),
        (format!(r#"(module (memory i64 1) {invalid})"#), "64-bit addresses"),
        (
            format!(r#"(module (import "env" "emscripten_resize_heap" (func)) {invalid})"#),
            "a JavaScript host",
        ),
        ("(module (func try catch_all end))".into(), "the first draft of exceptions"),
    ] {
        let program = site.write("program.wasm", wat::parse_str(wat).unwrap());
        assert_contains(
            &site.refused(&["deploy", &program, "--type", "plain"]),
            &[&format!("needs {needs}")],
        );
    }
}

#[test]
fn a_failed_program_s_stdout_is_kept_with_its_failure_and_its_secrets_are_not() {
    let site = Site::new();
    site.ok(&["deploy", &program(), "--type", "plain", "--max-attempts", "1", "--env", "COLOUR=red"]);
    site.set_secret("key", "hunter2", &["--type", "plain"]).ok();
    let _daemon = site.serve(&[]);
    let job = site.wait_for_state(&site.enqueue("plain", "complain"), "abandoned");
    assert_eq!(job["failures"][0]["log"], "read complain\n[stdout]\nred [secret]\n");
}
