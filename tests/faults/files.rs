//! What jobs with files survive: killed daemons, a store that is away or damaged, a full disk, and a quota.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use jobcell_queue::State;
use jobcell_test_support::{Minio, wait_until};
use rand::{RngExt, SeedableRng};

use crate::site::{BINARY, Site, assert_contains, below, causes, objects};

const JOBS: usize = 60;

/// So that what a killed daemon had reserved goes soon.
const SHORT_HOLD: &str = "keep_uploads_for = '5s'";

fn folder_store(site: &Site) -> PathBuf {
    site.path().join("data/files")
}

fn message(job: &serde_json::Value) -> &str {
    job["failures"][0]["message"].as_str().unwrap()
}

/// Kills the daemon at seeded moments, while each job copies its file and hands the copy to a child that copies it again.
fn kill_daemons(site: &Site, store: &Path, other_objects: usize) {
    let contents = |number: usize| format!("{number:8}").repeat(1 + number * 2000);
    let flags = ["--allow-children", "--max-attempts", "1000", "--backoff", "0s"];
    site.deploy_with_files("parent", &flags);
    site.deploy_with_files("child", &flags);
    for number in 0..JOBS {
        site.write("file", contents(number));
        let orders = format!(
            "copy /in/file /out/{number}; sleep 30; child child file /out/{number} copy /in/file /out/{number}"
        );
        site.enqueue_with("parent", &orders, &["--file", "file"]);
    }

    let seed = std::env::var("FAULT_SEED").map_or(0, |seed| seed.parse().unwrap());
    let mut moments = rand_chacha::ChaCha8Rng::seed_from_u64(seed);
    let serve = || site.serve(&["--lease", "500ms", "--concurrency", "3"]);
    let (mut kills, mut left_folders) = (0, 0);
    while site.count("child", "done") < JOBS as u64 / 2 {
        let mut daemon = serve();
        daemon.wait_for_log("handler loaded");
        // The fault's moment, not a wait for anything.
        std::thread::sleep(Duration::from_micros(moments.random_range(0..100_000 + 2000 * kills)));
        daemon.process.kill();
        kills += 1;
        left_folders += below(&site.path().join("data/scratch"), 2).len();
    }
    assert!(kills >= 3 && left_folders > 0, "{kills} kills, and {left_folders} folders left");

    // As after a failover that has lost the record of an object.
    let lost = objects(store)[0].with_file_name("0".repeat(32));
    site.spawn(site.command("cp", &["-r"]).args([&objects(store)[0], &lost])).finish().ok();
    let _daemon = serve();
    site.wait_for_count("child", "done", JOBS as u64);
    for job_type in ["parent", "child"] {
        let done = site
            .with_client(async |it| it.queue(job_type).unwrap().jobs(State::Done, None, 500).await.unwrap());
        assert_eq!(done.jobs.len(), JOBS);
        for job in done.jobs {
            site.ok(&["download", job.id.as_str(), "-o", job_type]);
        }
        assert!(
            (0..JOBS).all(|number| site.read(&format!("{job_type}/{number}")) == contents(number).as_bytes())
        );
    }
    site.redis().release_files_of_done_jobs();
    wait_until("every orphan to go", || objects(store).len() == 2 * JOBS + other_objects);
    wait_until("every scratch folder to go", || below(&site.path().join("data/scratch"), 2).is_empty());
    let counted: usize = (0..JOBS).map(|number| 2 * contents(number).len().max(4096)).sum();
    wait_until("the quota to count the results alone", || {
        site.total("default", "file_bytes") == counted as u64
    });
    site.ok(&["check"]);
    println!("{kills} kills left {left_folders} scratch folders, and no done job without its files");
}

#[test]
fn a_killed_daemon_leaves_no_done_job_without_its_files_in_a_folder() {
    let site = Site::new();
    site.configure(&format!("[files]\n{SHORT_HOLD}"));
    kill_daemons(&site, &folder_store(&site), 0);
}

#[test]
fn a_killed_daemon_leaves_no_done_job_without_its_files_in_s3() {
    let (site, minio) = (Site::new(), Minio::start());
    site.configure(&(minio.config() + SHORT_HOLD));
    kill_daemons(&site, &minio.folder(), 1);
}

#[test]
fn a_store_that_is_away_costs_no_attempt() {
    let (site, mut minio) = (Site::new(), Minio::start());
    site.configure(&minio.config());
    site.deploy_with_files("work", &["--max-attempts", "1"]);
    site.write("note", "hello");
    let daemon = site.serve(&[]);
    site.ok(&["enqueue", "work", "--wait"]);
    site.ok(&["pause", "work"]);
    let reader = site.enqueue_with("work", "read /in/note", &["--file", "note"]);
    let is_explained = |id| site.ok(&["why", id]).contains("the file store does not answer");

    // First it is away as a job starts, and then while one runs.
    minio.kill();
    site.ok(&["resume", "work"]);
    wait_until("`why` to name the store", || is_explained(&reader));
    assert_contains(
        &site.refused(&["enqueue", "work", "--file", "note"]),
        &["the file store does not answer"],
    );
    minio.restart();
    site.wait_for_state(&reader, "done");
    let writer = site.enqueue("work", "sleep 3000; write /out/made new");
    site.wait_for_state(&writer, "claimed");
    minio.kill();
    daemon.wait_for_log(&format!("cannot run the job now queue=default/work job={writer}"));
    wait_until("`why` to name the store", || is_explained(&writer));
    minio.restart();

    for id in [&reader, &writer] {
        let job = site.wait_for_state(id, "done");
        assert_eq!((&job["attempts"], causes(&job)), (&1.into(), vec![]));
    }
    site.ok(&["download", &writer, "-o", "out"]);
    assert_eq!(site.read("out/made"), b"new");
}

#[test]
fn a_missing_or_damaged_object_is_named_and_its_job_runs_once_it_is_restored() {
    let site = Site::new();
    site.deploy_with_files("work", &["--max-attempts", "1"]);
    site.write("note", "hello");
    let id = site.enqueue_with("work", "copy /in/note /out/copy", &["--file", "note"]);
    let object = objects(&folder_store(&site)).remove(0);
    let last_failure = || {
        let job = site.wait_for_state(&id, "abandoned");
        format!("{}", job["failures"].as_array().unwrap().last().unwrap())
    };

    fs::remove_file(&object).unwrap();
    let _daemon = site.serve(&[]);
    assert_contains(&last_failure(), &["unreadable", "the file `note` is missing"]);
    fs::write(&object, "jello").unwrap();
    site.ok(&["retry", &id]);
    assert_contains(&last_failure(), &["unreadable", "the file `note` is damaged"]);
    fs::write(&object, "hello").unwrap();
    site.ok(&["retry", &id]);
    site.wait_for_state(&id, "done");

    let copy = objects(&folder_store(&site)).into_iter().find(|it| *it != object).unwrap();
    for damage in ["jello", "hel"] {
        fs::write(&copy, damage).unwrap();
        assert_contains(&site.refused(&["download", &id, "-o", "out"]), &["cannot download copy", "damaged"]);
    }
    fs::remove_file(&copy).unwrap();
    assert_contains(&site.refused(&["download", &id, "-o", "out"]), &["missing"]);
    assert!(below(&site.path().join("out"), 1).is_empty());
}

#[test]
fn a_full_disk_costs_no_attempt_and_keeps_no_half_file() {
    let site = Site::new();
    site.deploy_with_files("work", &["--max-attempts", "1"]);
    fs::create_dir(site.path().join("small")).unwrap();
    let script = r#"mount -t tmpfs -o size=8m none small && head -c 5M /dev/zero > small/ballast && exec "$0" serve --data small"#;
    let daemon =
        site.spawn(&mut site.command("unshare", &["--map-root-user", "--mount", "sh", "-c", script, BINARY]));
    daemon.wait_for_log("listening");
    let token = site.ok(&["token", "create", "--scope", "admin"]);
    let through_daemon = ["--url", &daemon.url(), "--token", token.trim()];

    // It would go on after the error, and succeed.
    let id = site.enqueue("work", "try fill /out/large 4096");
    wait_until("`why` to name the disk", || site.ok(&["why", &id]).contains("data directory is full"));
    site.write("large", vec![0; 20 << 20]);
    let refusal = site.refused(&[&["enqueue", "work", "--file", "large"], &through_daemon[..]].concat());
    assert_contains(&refusal, &["No space left on device"]);

    fs::remove_file(format!("/proc/{}/root{}/small/ballast", daemon.process.0.id(), site.path().display()))
        .unwrap();
    let job = site.wait_for_state(&id, "done");
    assert_eq!((&job["attempts"], &job["output_files"][0]["size"]), (&1.into(), &(4 << 20).into()));
}

#[test]
fn a_quota_refuses_uploads_and_output_until_there_is_room() {
    let site = Site::new();
    site.ok(&["tenant", "set", "default", "--max-files", "1MiB"]);
    site.deploy_with_files("work", &["--max-attempts", "1"]);
    let daemon = site.serve(&[]);
    let token = site.ok(&["token", "create", "--scope", "enqueue"]);
    site.write("large", vec![0; 50 << 20]);
    let refusal = site.refused(&[
        "enqueue",
        "work",
        "--file",
        "large",
        "--url",
        &daemon.url(),
        "--token",
        token.trim(),
    ]);
    assert_contains(&refusal, &["max_file_bytes"]);

    site.ok(&["enqueue", "work", "fill /out/first 600", "--wait"]);
    let id = site.enqueue("work", "fill /out/second 600");
    let job = site.wait_for_state(&id, "abandoned");
    assert_eq!(causes(&job), ["limit"]);
    assert_contains(message(&job), &["/out cannot be kept", "max_file_bytes"]);
    site.ok(&["purge", "--type", "work", "--state", "done"]);
    wait_until("the quota to have room", || site.total("default", "file_bytes") == 0);
    site.ok(&["retry", &id]);
    site.wait_for_state(&id, "done");
}

#[test]
fn guests_cannot_take_the_last_descriptors_and_the_shortage_costs_no_attempt() {
    let site = Site::new();
    site.deploy_with_files("work", &["--max-attempts", "1"]);
    let mut daemon = site.spawn(&mut site.command("prlimit", &["--nofile=200", BINARY, "serve"]));
    let id = site.enqueue("work", "hoard 160 1");
    wait_until("`why` to name the limit", || site.ok(&["why", &id]).contains("too many files open"));
    site.ok(&["enqueue", "work", "write /out/note hello", "--wait"]);

    daemon.stop().ok();
    let _daemon = site.serve(&[]);
    assert_eq!(causes(&site.wait_for_state(&id, "done")), Vec::<&str>::new());
}
