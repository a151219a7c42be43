//! The daemons of a run, and the ways to start one.

use std::{ffi::OsString, fs, os::unix::fs::symlink, path::PathBuf, time::Duration};

use crate::site::{Running, Site};

pub(crate) const LEASE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
pub(crate) enum Machine {
    Sound,
    FullDisk,
}

pub(crate) fn cache(site: &Site, number: usize) -> PathBuf {
    site.path().join(format!("daemon-{number}/cache"))
}

/// Gives the daemons what the deploys have compiled. On a busy machine their own compilers would wait for long.
pub(crate) fn share_machine_code(site: &Site) {
    let files =
        fs::read_dir(site.path().join("data/cache")).unwrap().flatten().filter(|it| it.path().is_file());
    for (file, number) in files.flat_map(|file| [(file.path(), 0), (file.path(), 1)]) {
        fs::create_dir_all(cache(site, number)).unwrap();
        let copy = cache(site, number).join(file.file_name().unwrap());
        if !copy.exists() {
            fs::copy(file, copy).unwrap();
        }
    }
}

/// Returns once it listens.
pub(crate) fn start(
    site: &Site,
    binary: &str,
    number: usize,
    machine: Machine,
    environment: &[(&str, OsString)],
) -> Running {
    let (cache, files) = (cache(site, number), site.path().join("data/files"));
    if !cache.with_file_name("files").exists() {
        [&cache, &files].iter().for_each(|folder| fs::create_dir_all(folder).unwrap());
        symlink(files, cache.with_file_name("files")).unwrap();
    }
    let mut command = site.command(binary, &[]);
    match machine {
        Machine::Sound => {}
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
    let daemon = site.spawn(command.arg(cache.parent().unwrap()).envs(environment.to_vec()));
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
