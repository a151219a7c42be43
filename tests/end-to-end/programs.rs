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
         JOBCELL_TIMEOUT_MS=30000\nJOBCELL_CONFIG_colour=red\nJOBCELL_SECRET_key=hunter2\n",
        job["id"].as_str().unwrap()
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
