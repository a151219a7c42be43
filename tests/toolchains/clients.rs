//! The client packages, built and then installed outside the checkout. `tests/clients` has their tests.

use jobcell_test_support::{repository, wait_for};

use crate::{
    project::{BUILD_DEADLINE, Project},
    site::{BINARY, Site},
};

/// Runs a shell script in a copy of the language's tests, beside a daemon and a proxy that fails when told to.
fn run_tests(language: &str, script: &str) {
    let project = Project::empty(Site::new());
    let site = &project.site;
    project.run(&["runtime", "install", "js"]).ok();
    for job_type in ["echo", "refuse", "listed"] {
        site.deploy_puppet(job_type, &[]);
    }
    site.deploy_with_files("copy", &[]);
    site.deploy_with_steps("flow", &[]);
    site.ok(&["tenant", "create", "acme"]);
    site.ok(&["tenant", "create", "small", "--max-queued", "1000"]);
    let (daemon, token) = (site.serve(&[]), site.line(&["token", "create", "--scope", "admin"]));

    let mut proxy = project.command("python3", &[]);
    let proxy =
        site.spawn(proxy.arg(repository().join("tests/clients/proxy.py")).env("JOBCELL_URL", daemon.url()));
    let proxy_url = wait_for("the proxy's address", || proxy.printed().strip_suffix('\n').map(String::from));

    let script = format!(
        r#"set -e; cp -r "$0/tests/clients/{language}" application; cd application
        "$0/scripts/build-clients" --output . {language}
        curl -sSf "$JOBCELL_URL/openapi.json" -o openapi.json
        {script}"#
    );
    let mut shell = project.command("sh", &["-c", &script]);
    shell.arg(repository()).env("JOBCELL_URL", daemon.url()).env("JOBCELL_TOKEN", token);
    shell.env("JOBCELL_BINARY", BINARY).env("PROXY_URL", proxy_url).env_remove("JOBCELL_REDIS");
    let ran = site.spawn(&mut shell).finish_within(BUILD_DEADLINE);
    assert_eq!(ran.status, Some(0), "{}{}", String::from_utf8_lossy(&ran.stdout), ran.stderr);
}

#[test]
fn the_wheel_and_a_generated_python_client_work() {
    run_tests(
        "python",
        r#"export PATH="$0/target/tools/clients/bin:$PATH" PYTHONPATH="$PWD/installed"
        pip install --quiet --no-warn-conflicts --target installed jobcell_client-*.whl
        cp -r "$0/sdk/python/." installed
        python -c 'import importlib.util as it; assert it.find_spec("jobcell").origin != it.find_spec("jobcell_client").origin'
        python -m unittest"#,
    );
}

#[test]
fn the_tarball_and_a_generated_typescript_client_work() {
    run_tests(
        "node",
        "npm install --no-save --no-audit --no-fund ./jobcell-client-*.tgz; node --test *.test.js",
    );
}
