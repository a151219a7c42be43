//! The daemons of a run, and the ways to start one.

use std::{fs, path::PathBuf, time::Duration};

use crate::site::{Running, Site};

pub(crate) const LEASE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
pub(crate) enum Machine {
    Sound,
    /// As libfaketime reads it.
    ClockOffBy(&'static str),
    FullDisk,
}

pub(crate) fn cache(site: &Site, number: usize) -> PathBuf {
    site.path().join(format!("daemon-{number}/cache"))
}

/// Returns once it listens.
pub(crate) fn start(site: &Site, binary: &str, number: usize, machine: Machine) -> Running {
    let cache = cache(site, number);
    fs::create_dir_all(&cache).unwrap();
    let mut command = site.command(binary, &[]);
    match machine {
        Machine::Sound => {}
        Machine::ClockOffBy(offset) => {
            let library =
                format!("/usr/lib/{}-linux-gnu/faketime/libfaketimeMT.so.1", std::env::consts::ARCH);
            command.env("LD_PRELOAD", library).env("FAKETIME", offset).env("DONT_FAKE_MONOTONIC", "1");
        }
        Machine::FullDisk => {
            let script = r#"mount -t tmpfs -o size=4k none "$0" && exec "$@""#;
            command = site.command("unshare", &["--map-root-user", "--mount", "sh", "-c", script]);
            command.arg(&cache).arg(binary);
        }
    }
    command.args([
        "serve",
        "--lease",
        &format!("{LEASE:?}"),
        "--grace",
        "1s",
        "--concurrency",
        "32",
        "--data",
    ]);
    let daemon = site.spawn(command.arg(cache.parent().unwrap()));
    daemon.wait_for_log("listening");
    daemon
}
