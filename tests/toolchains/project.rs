//! A project in a site of its own.

use std::{fs, os::unix::fs::DirBuilderExt, path::PathBuf, process::Command, time::Duration};

use jobcell_test_support::{repository, wait_for};
use serde_json::Value;

use crate::site::{BINARY, Ran, Running, Site};

pub(crate) const BUILD_DEADLINE: Duration = Duration::from_secs(900);

pub(crate) struct Project {
    pub(crate) site: Site,
    pub(crate) root: PathBuf,
}

impl Project {
    /// The path has what shells and URLs stumble over.
    pub(crate) fn new(site: Site, language: &str) -> Self {
        share_machine_code(&site);
        let root = site.path().join("my projects é/greet");
        site.ok(&["new", root.to_str().unwrap(), "--lang", language]);
        let project = Self { site, root };
        if language == "rust" {
            project.edit("Cargo.toml", with_names_of_its_own);
        }
        project
    }

    /// A site's own folder, with no project in it yet.
    pub(crate) fn empty(site: Site) -> Self {
        share_machine_code(&site);
        Self { root: site.path().into(), site }
    }

    /// `folder` is in the repository.
    pub(crate) fn copy_of(folder: &str) -> Self {
        let (site, example) = (Site::on(None), repository().join(folder));
        let copy = "tar -C \"$0\" -c --exclude node_modules --exclude .jobcell . | tar -x";
        site.spawn(&mut site.command("sh", &["-c", copy, example.to_str().unwrap()])).finish().ok();
        Self::empty(site)
    }

    /// A project of `tests/packages`. Its packages together are over the default limit.
    pub(crate) fn with_packages(language: &str) -> Self {
        let project = Self::copy_of(&format!("tests/packages/{language}"));
        project.site.configure("limits.component = '256MiB'");
        project
    }

    pub(crate) fn edit(&self, file: &str, change: impl FnOnce(String) -> String) {
        let path = self.root.join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, change(fs::read_to_string(&path).unwrap_or_default())).unwrap();
    }

    /// With the environment that toolchains need.
    pub(crate) fn command(&self, program: &str, arguments: &[&str]) -> Command {
        let mut command = self.site.command(program, arguments);
        let inherited =
            std::env::vars().filter(|(name, _)| !name.starts_with("JOBCELL_") && name != "XDG_CACHE_HOME");
        // The dependencies are built once, and not for each project.
        command.envs(inherited).env("CARGO_TARGET_DIR", repository().join("target/guests/projects"));
        command.current_dir(&self.root);
        command
    }

    pub(crate) fn start(&self, arguments: &[&str]) -> Running {
        self.site.spawn(&mut self.command(BINARY, arguments))
    }

    pub(crate) fn run(&self, arguments: &[&str]) -> Ran {
        self.start(arguments).finish_within(BUILD_DEADLINE)
    }

    /// The report of `run`.
    pub(crate) fn attempt(&self, payload: &str, flags: &[&str]) -> Value {
        let ran = self.run(&[&["run", "--json", payload], flags].concat());
        serde_json::from_slice(&ran.stdout).unwrap_or_else(|_| panic!("{}", ran.stderr))
    }

    pub(crate) fn passes(&self, case: &str) {
        self.edit("case.job", |_| case.into());
        let ran = self.run(&["test", "case.job"]);
        assert_eq!(ran.status, Some(0), "{}{}", String::from_utf8_lossy(&ran.stdout), ran.stderr);
    }

    /// As `FILE:LINE`.
    pub(crate) fn place_of(&self, file: &str, comment: &str) -> String {
        let source = fs::read_to_string(self.root.join(file)).unwrap();
        format!("{file}:{}", 1 + source.lines().position(|line| line.contains(comment)).unwrap())
    }
}

/// So that a runtime is compiled once, and not for each test.
fn share_machine_code(site: &Site) {
    let shared = repository().join("target/tools/machine-code");
    for folder in [&shared, &site.path().join("data")] {
        fs::DirBuilder::new().recursive(true).mode(0o700).create(folder).unwrap();
    }
    std::os::unix::fs::symlink(shared, site.path().join("data/cache")).unwrap();
}

/// The server of `tests/standards`, and its address.
pub(crate) fn http_server(site: &Site) -> (Running, String) {
    let script = repository().join("tests/standards/server.mjs");
    let server = site.spawn(&mut site.command("node", &[script.to_str().unwrap()]));
    let url = wait_for("the server's address", || server.printed().strip_suffix('\n').map(String::from));
    (server, url)
}

/// The projects share a target folder, in which two of one name would take each other's component.
fn with_names_of_its_own(manifest: String) -> String {
    let test = std::thread::current().name().unwrap().replace("::", "_");
    manifest.replace("name = \"", &format!("name = \"{test}_"))
}
