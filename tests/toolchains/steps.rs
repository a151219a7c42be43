//! Steps in Python and JavaScript. The end-to-end tests have them in Rust.

use std::{fs, io::Write};

use jobcell_test_support::{SilentServer, repository};
use serde_json::{Value, json};

use crate::{
    project::Project,
    site::{Site, assert_contains},
};

const GRANTS: &[&str] = &["--allow-steps", "--allow-state", "--allow-files", "--backoff", "1ms"];

const EVERY_KIND: &str = "payload = 'every-kind'\nsignals = [{ name = 'approved', payload = '{\"by\": \"Zoë\"}' }]\n\
    child_results = [{ type = 'label', payload = 'b', result = '2' }, { type = 'label', result = 'one' }]\n\
    [expect]\nresult = '[250,{\"by\":\"Zoë\"},null,[\"one\",2],\"one\",[]]'\n\
    steps = ['charge', 'cool-off', 'approved', 'missed', 'labels', 'ship', 'raw']";

fn project_with(language: &str, file: &str) -> Project {
    let project = Project::new(Site::new(), language);
    let puppet = file.replace("src/handler", "tests/guests/sdk-puppets/steps");
    project.edit(file, |_| fs::read_to_string(repository().join(puppet)).unwrap());
    project.edit("jobcell.toml", |manifest| manifest.replace("= false", "= true"));
    project
}

fn keeps_the_promises_of_steps(project: &Project, file: &str) {
    project.passes(EVERY_KIND);
    project.passes("payload = 'failures'\nexpect.result = '[2,null,true]'");
    project.passes("payload = 'repeats'\nexpect.result = '[true,16]'");

    // It passes only as long as nothing crashes.
    assert_eq!(project.attempt("forgets", &[])["result"], "true");
    project.edit("case.job", |_| "payload = 'forgets'\nexpect.result = 'true'".into());
    let failed = project.run(&["test", "case.job"]);
    assert_eq!(failed.status, Some(1));
    assert_contains(
        &String::from_utf8(failed.stdout).unwrap(),
        &["with a crash after each step", "it is `false`"],
    );

    let fails = |verb: &str, parts: &[&str]| {
        let report = project.attempt(verb, &[]);
        assert_contains(&report["failures"][0].to_string(), parts);
    };
    fails("outside", &["outside a step", &project.place_of(file, "line of the refusal")]);
    fails("crash", &["`divide`", "division by zero", &project.place_of(file, "line of the crash")]);
    fails("nested", &["`inner`", "`outer`"]);
    fails("large", &["`report`", "1 MiB"]);
}

fn result(site: &Site, payload: &str) -> Value {
    serde_json::from_str(&site.ok(&["enqueue", "flow", payload, "--wait"])).unwrap()
}

/// Deploys the project's file as source.
fn runs_as_source(project: &Project, language: &str, file: &str, flags: &[&str]) -> crate::site::Running {
    let (site, source) = (&project.site, project.root.join(file));
    project.run(&["runtime", "install", language]).ok();
    site.ok(&[&["deploy", source.to_str().unwrap(), "--type", "flow"], GRANTS, flags].concat());
    let daemon = site.serve(&[]);
    assert_eq!(result(site, "failures"), json!([2, null, true]));
    assert_eq!(result(site, "repeats"), json!([true, 16]));
    daemon
}

#[test]
fn python_has_steps() {
    let project = project_with("python", "src/handler.py");
    keeps_the_promises_of_steps(&project, "src/handler.py");
    runs_as_source(&project, "python", "src/handler.py", &[]);
}

#[test]
fn javascript_has_steps_and_they_overlap() {
    let project = project_with("js", "src/handler.ts");
    keeps_the_promises_of_steps(&project, "src/handler.ts");

    let server = SilentServer::start();
    let url = server.url();
    let _daemon = runs_as_source(&project, "js", "src/handler.ts", &["--allow-http", &url]);
    assert_eq!(result(&project.site, "order"), json!(["quick,slow", "quick,slow", "late"]));

    let mut run = project.site.start(&["enqueue", "flow", &format!("overlap {url}"), "--wait"]);
    let mut callers = server.wait_for_requests(2);
    for caller in &mut callers {
        caller.write_all(b"HTTP/1.1 204 Done\r\n\r\n").unwrap();
    }
    assert_eq!(run.finish().ok(), "[204,204]");
}

#[test]
fn a_project_that_is_built_with_jco_has_steps() {
    let project = project_with("js", "src/handler.ts");
    let released = fs::read(repository().join("tests/compatibility/0.1.0/projects.json")).unwrap();
    let released: Value = serde_json::from_slice(&released).unwrap();
    project.edit("package.json", |_| released["js"]["package.json"].as_str().unwrap().into());
    project.passes(EVERY_KIND);
    project.passes("payload = 'failures'\nexpect.result = '[2,null,true]'");
    project.passes("payload = 'repeats'\nexpect.result = '[true,16]'");
}
