//! From nothing to a deployed handler.

use std::{fs, path::Path};

use jobcell_test_support::{Signal, repository, wait_until, wait_up_to};

use crate::{
    project::{BUILD_DEADLINE, Project},
    site::{BINARY, Site, assert_contains},
};

fn deploy_a_new_project(language: &str) -> Project {
    let project = Project::new(Site::new(), language);
    let component = project.run(&["build"]).ok();
    assert!(Path::new(component.trim_end()).exists(), "{component}");
    assert_eq!(project.run(&["test"]).ok(), "ok      tests/greets.job\nok      tests/needs-a-name.job\n");

    project.edit("jobcell.toml", |manifest| manifest.replace("max_attempts = 5", "max_attempts = 2"));
    assert_contains(
        &project.run(&["deploy", "--timeout", "20s"]).ok(),
        &["deployed greet", "20s and 128.0 MiB", "2 attempts"],
    );
    let _daemon = project.site.serve(&[]);
    let result = project.run(&["enqueue", "greet", r#"{"name": "Zoë"}"#, "--wait"]).ok();
    assert_eq!(result.trim_end(), r#"{"greeting":"Hello, Zoë!"}"#);
    project
}

#[test]
fn a_new_rust_project_works_as_it_stands() {
    let project = deploy_a_new_project("rust");
    project.edit("src/lib.rs", |source| source.replace("person.name.is_empty()", "person.nme.is_empty()"));
    assert_contains(&project.run(&["build"]).refused(), &["src/lib.rs:17", "the build failed: cargo"]);
}

#[test]
fn a_new_python_project_works_as_it_stands() {
    let project = deploy_a_new_project("python");
    assert_eq!(project.run(&["build"]).stderr, "", "nothing has changed, so nothing is built");
    project.edit("src/handler.py", |source| source.replace("import jobcell", "import jobcell, absent"));
    assert_contains(
        &project.run(&["build"]).refused(),
        &["src/handler.py\", line 3", "No module named 'absent'"],
    );
}

#[test]
fn a_new_typescript_project_works_as_it_stands() {
    let project = deploy_a_new_project("js");
    assert_eq!(project.run(&["build"]).stderr, "", "nothing has changed, so nothing is built");
    project.edit("src/handler.ts", |source| source.replace("!person.name", "!person.nme"));
    assert_contains(&project.run(&["build"]).refused(), &["src/handler.ts(8,", "nme"]);
}

#[test]
fn a_new_go_project_works_as_it_stands() {
    let project = deploy_a_new_project("go");
    assert_contains(&project.run(&["deploy", "--reuse"]).refused(), &["cannot be reused"]);
}

#[test]
fn dev_deploys_on_every_save_and_prints_jobs_as_they_end() {
    let project = Project::new(Site::on(None), "go");
    let mut dev = project.start(&["dev"]);
    let wait_for_builds = |count| {
        wait_up_to(BUILD_DEADLINE, "a build", || {
            (dev.log().matches("waiting for a change").count() == count).then_some(())
        });
    };
    let greet = |expected: &str| {
        let id = project.site.enqueue("greet", r#"{"name": "Ada"}"#);
        let line = format!("{id}  attempt 1  done: {{\"greeting\":\"{expected}, Ada!\"}}");
        wait_until(&line, || dev.printed().contains(&line));
    };
    wait_for_builds(1);
    greet("Hello");

    project.edit("main.go", |source| source.replace("\"Hello, \"", "Welcome"));
    wait_for_builds(2);
    assert_contains(&dev.log(), &["undefined: Welcome"]);
    greet("Hello");

    project.edit("main.go", |source| source.replace("Welcome", "\"Welcome, \""));
    wait_for_builds(3);
    greet("Welcome");
    dev.process.signal(Signal::INT);
    assert_eq!(dev.finish().status, Some(0));
}

/// A code block is a file if its first line is a comment that names one. Otherwise `sh` is run, and the
/// lines of `text` must have been printed.
#[test]
fn the_tutorial_does_what_it_says() {
    const UNTIL_IT_SERVES: &str = "until jobcell status >/dev/null 2>&1; do kill -0 $!; sleep 0.1; done";
    let tutorial = fs::read_to_string(repository().join("docs/start/tutorial.md")).unwrap();
    let (mut script, mut expected) = ("trap 'kill $(jobs -p); wait' EXIT\n".to_owned(), Vec::new());
    for block in tutorial.split("```").skip(1).step_by(2) {
        match block.split_once('\n').unwrap() {
            // A reader takes a moment to type the next command.
            ("sh", commands) => {
                script += &commands.replace("serve &\n", &format!("serve &\n{UNTIL_IT_SERVES}\n"))
            }
            ("text", printed) => expected.extend(printed.lines().flat_map(|line| line.split('…'))),
            (_, file) => {
                let (name, contents) = file.strip_prefix("# ").unwrap().split_once('\n').unwrap();
                script += &format!("cat > {name} <<'END'\n{contents}END\n");
            }
        }
    }
    let project = Project::empty(Site::on(None));
    let path =
        format!("{}:{}", Path::new(BINARY).parent().unwrap().display(), std::env::var("PATH").unwrap());
    let mut shell = project.command("bash", &["-ec", &format!("exec 2>&1\n{script}")]);
    let ran = project.site.spawn(shell.env("PATH", path)).finish_within(BUILD_DEADLINE);
    let printed = String::from_utf8(ran.stdout).unwrap();
    assert!(ran.status == Some(0) && expected.len() > 5, "{printed}");
    assert_contains(&printed, &expected);
}
