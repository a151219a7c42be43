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

/// The scripts are in the binary as text, so a copy of it can be given other words that are no longer. Returns its path.
pub(crate) fn with_other_script(site: &Site, words: &str, others: &str) -> String {
    let mut binary = std::fs::read(crate::site::BINARY).unwrap();
    let place = binary.windows(words.len()).position(|bytes| bytes == words.as_bytes()).expect(words);
    binary[place..][..words.len()]
        .copy_from_slice(format!("{others:width$}", width = words.len()).as_bytes());
    // Another process makes the file that is run, or a thread that forks meanwhile would hold it open for writing.
    site.spawn(&mut site.command("install", &[&site.write("bytes", binary), "changed"])).finish().ok();
    site.path().join("changed").display().to_string()
}
