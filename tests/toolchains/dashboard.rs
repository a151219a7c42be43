//! The dashboard in a browser. It is here because its editor needs the runtime for JavaScript.

use jobcell_test_support::{repository, test_guest};

use crate::{
    project::{BUILD_DEADLINE, Project},
    site::{BINARY, Site, puppet},
};

fn run_in_chromium(file: &str) {
    let project = Project::empty(Site::on(None));
    let runtime = project.run(&["runtime", "build", "js"]).ok();
    let mut node = std::process::Command::new("node");
    node.arg("--test").arg(repository().join("tests/browser").join(file));
    node.env("JOBCELL_BINARY", BINARY).env("PUPPET", puppet()).env("JS_RUNTIME", runtime.trim_end());
    node.env("FILES_GUEST", test_guest("files")).env("STEPS_GUEST", test_guest("steps"));
    let ran = project.site.spawn(&mut node).finish_within(BUILD_DEADLINE);
    assert_eq!(ran.status, Some(0), "{}{}", String::from_utf8_lossy(&ran.stdout), ran.stderr);
}

#[test]
fn its_pages_work() {
    run_in_chromium("dashboard.test.js");
}

#[test]
fn an_operator_can_rely_on_it() {
    run_in_chromium("operator.test.js");
}

#[test]
fn it_works_while_a_shard_is_down() {
    run_in_chromium("shard.test.js");
}
