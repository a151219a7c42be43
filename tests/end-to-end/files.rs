//! Jobs that carry files.

use std::{
    fs,
    os::unix::fs::{MetadataExt, symlink},
};

use jobcell_test_support::{Minio, wait_until};
use serde_json::{Value, json};

use crate::{
    api::{bearer, get, send, token},
    site::{BINARY, Site, assert_contains, below, causes, files_guest, objects},
};

const SHA256_OF_HELLO: &str = "2cf24dba5fb0a30e26e83b2ac5b9e29e1b161e5c1fa7425e73043362938b9824";

fn names(files: &Value) -> Vec<&str> {
    files.as_array().unwrap().iter().map(|file| file["name"].as_str().unwrap()).collect()
}

fn stored(site: &Site) -> usize {
    objects(&site.path().join("data/files")).len()
}

fn wait_for_objects(site: &Site, count: usize) {
    wait_until(&format!("the store to have {count} objects"), || {
        site.redis().release_files_of_done_jobs();
        stored(site) == count
    });
}

#[test]
fn a_job_takes_files_and_leaves_files_which_go_with_its_result() {
    let site = Site::new();
    site.deploy_with_files("work", &[]);
    site.write("a=b.txt", "hello");
    site.write("empty", "");
    let orders =
        "list /in; folder /out/é; copy /in/docs/Zoë /out/é/copy; copy /in/empty /out/empty; write /tmp/x x";
    let id = site.enqueue_with(
        "work",
        orders,
        &["--file", "a=b.txt", "--file", "docs/Zoë=a=b.txt", "--file", "empty"],
    );
    let waiting = site.job(&id);
    assert_eq!(names(&waiting["files"]), ["a=b.txt", "docs/Zoë", "empty"]);
    assert_eq!(
        (&waiting["files"][0]["size"], &waiting["files"][0]["sha256"]),
        (&json!(5), &json!(SHA256_OF_HELLO))
    );
    assert_contains(&site.refused(&["download", &id, "-o", "out"]), &["is ready", "--wait"]);
    site.ok(&["download", &id, "-o", "given", "--input"]);
    assert_eq!(site.read("given/docs/Zoë"), b"hello");

    let _daemon = site.serve(&[]);
    assert_eq!(site.ok(&["download", &id, "-o", "out", "--wait"]), "out/empty\nout/é/copy\n");
    assert_eq!((site.read("out/é/copy"), site.read("out/empty")), (b"hello".into(), vec![]));
    let done = site.job(&id);
    assert_eq!((&done["result"], &done["files"]), (&json!("a=b.txt docs empty"), &waiting["files"]));
    assert_eq!(done["output_files"][1]["sha256"], SHA256_OF_HELLO);

    wait_for_objects(&site, 2);
    assert_eq!(site.total("default", "file_bytes"), 2 * 4096);
    assert_contains(&site.refused(&["download", &id, "-o", "given", "--input"]), &["are gone"]);
    site.ok(&["purge", "--type", "work", "--state", "done"]);
    wait_for_objects(&site, 0);
    assert_eq!((site.total("default", "file_bytes"), site.total("default", "stored_bytes")), (0, 0));
    wait_until("the job's folders to go", || below(&site.path().join("data/scratch"), 2).is_empty());
}

#[test]
fn only_a_success_keeps_what_it_wrote_and_a_retry_has_the_same_files() {
    let site = Site::new();
    site.ok(&["deploy", &files_guest(), "--type", "work", "--max-attempts", "1"]);
    site.write("note", "hello");
    let _daemon = site.serve(&[]);
    let id = site.enqueue_with("work", "read /in/note", &["--file", "note"]);
    let job = site.wait_for_state(&id, "abandoned");
    assert_eq!(causes(&job), ["limit"]);
    assert_contains(job["failures"][0]["message"].as_str().unwrap(), &["--allow-files"]);
    assert_contains(&site.refused(&["enqueue", "work", "write /tmp/a a", "--wait"]), &["see --allow-files"]);

    site.ok(&["handler", "set", "work", "--allow-files"]);
    site.ok(&["retry", &id]);
    assert_eq!(site.wait_for_state(&id, "done")["result"], "hello");
    let failed = site.wait_for_state(&site.enqueue("work", "write /out/half x; fail"), "abandoned");
    assert_eq!(failed["output_files"], json!([]));
    wait_for_objects(&site, 0);
    assert_contains(&site.refused(&["handler", "set", "work", "--reuse"]), &["do not combine"]);
}

#[test]
fn children_and_follow_ups_get_files_without_a_copy() {
    let site = Site::new();
    site.deploy_with_files("parent", &["--allow-children", "--keep-results", "0", "--max-attempts", "1"]);
    site.write("note", "hello");
    let _daemon = site.serve(&[]);
    let orders = "write /out/made new; child next a /in/note read /in/a; child next b /out/./made read /in/b";
    site.enqueue_with("parent", orders, &["--file", "note", "--follow-up", "after"]);
    site.wait_for_count("after", "ready", 1);
    assert_eq!(stored(&site), 2);
    let follow_up = site.json(&["jobs", "--type", "after", "--state", "ready"]);
    assert_eq!(names(&follow_up["files"]), ["made"]);

    site.deploy_with_files("next", &[]);
    site.wait_for_count("next", "done", 2);
    let mut results = site.results("next");
    results.sort();
    assert_eq!(results, ["hello", "new"]);
    wait_for_objects(&site, 1);
    let markdown = jobcell_test_support::example_guest("markdown");
    site.ok(&["deploy", markdown.to_str().unwrap(), "--type", "after"]);
    site.wait_for_count("after", "done", 1);
    wait_for_objects(&site, 0);

    for (orders, message) in [
        ("write /tmp/a a; child next a /tmp/a", "not a file in /in or /out"),
        ("write /out/a a; child next a /out/a; remove /out/a", "had gone from /out"),
        ("write /out/a a; child next ../a /out/a", "not a valid file name"),
        ("write /out/a\\b a", "not a valid file name"),
        ("many /out 1001", "at most 1000"),
    ] {
        assert_contains(&site.refused(&["enqueue", "parent", orders, "--wait"]), &["(limit)", message]);
    }
    let awaited = site.json(&["enqueue", "parent", "write /out/kept yes", "--wait"]);
    site.ok(&["download", awaited["id"].as_str().unwrap(), "-o", "out"]);
    assert_eq!(site.read("out/kept"), b"yes");
}

#[test]
fn every_way_to_end_a_job_releases_its_files() {
    let site = Site::new();
    site.configure("[files]\nkeep_uploads_for = '4s'");
    site.ok(&["tenant", "create", "acme"]);
    site.write("old", "old");
    site.write("new", "new");
    let _daemon = site.serve(&[]);
    let enqueue = |job_type, flags: &[&str]| site.enqueue_with(job_type, "list /in", flags);

    site.ok(&["cancel", &enqueue("cancelled", &["--file", "old"])]);
    enqueue("expired", &["--file", "old", "--expires-in", "1ms"]);
    enqueue("deleted", &["--file", "old"]);
    let deleted = site.ok(&["token", "create", "--scope", "admin"]);
    assert_eq!(send(&_daemon, "DELETE /v1/queues/deleted", &bearer(deleted.trim()), b"").0, 200);
    enqueue("work", &["--file", "old", "--tenant", "acme"]);
    site.ok(&["tenant", "delete", "acme"]);
    let first = enqueue("work", &["--file", "old", "--debounce", "key", "--delay", "1h"]);
    assert_eq!(enqueue("work", &["--file", "new", "--debounce", "key", "--delay", "1h"]), first);
    assert_eq!(enqueue("work", &["--file", "old", "--dedup", "key"]), first);

    wait_for_objects(&site, 1);
    site.ok(&["download", &first, "--input", "-o", "given"]);
    assert_eq!(below(&site.path().join("given"), 1), [site.path().join("given/new")]);
    assert_eq!(site.total("default", "file_bytes"), 4096);
    site.ok(&["check"]);
}

#[test]
fn a_mistake_in_a_file_flag_is_named_and_uploads_nothing() {
    let site = Site::new();
    site.configure("[limits]\nfile = '10B'");
    site.write("a", "a");
    site.write("large", "x".repeat(11));
    for (second, message) in [
        ("absent", "cannot read the file absent"),
        ("b=.", "is a folder"),
        ("b=/dev/null", "not a plain file"),
        ("../b=a", "not a valid file name"),
        ("a", "two files have it"),
        ("a/b=a", "as its folder"),
        ("large", "over the limit of 10 B"),
    ] {
        assert_contains(&site.refused(&["enqueue", "work", "--file", "a", "--file", second]), &[message]);
    }
    assert_eq!(stored(&site), 0);
}

#[test]
fn curl_uploads_and_downloads_with_ranges_and_only_within_its_tenant() {
    let site = Site::new();
    site.ok(&["tenant", "create", "acme"]);
    site.deploy_with_files("work", &["--tenant", "acme"]);
    let daemon = site.serve(&[]);
    let (own, other) = (token(&site, "acme", "enqueue,read"), token(&site, "default", "enqueue,read"));
    let curl = |path: &str, flags: &[&str]| {
        let start = ["-sS", "-H", &format!("Authorization: Bearer {own}"), &(daemon.url() + path)];
        site.spawn(&mut site.command("curl", &[&start[..], flags].concat())).finish().ok()
    };
    site.write("page", "<script>alert(1)</script>");
    let upload: Value = serde_json::from_str(&curl("/v1/files", &["-X", "POST", "-T", "page"])).unwrap();
    assert_contains(&curl("/v1/files", &["-X", "POST", "-T", "-"]), &["411", "Content-Length"]);

    let orders = "folder /out/é; copy /in/page /out/é/a\"b.html";
    let job = json!([{ "payload": orders, "files": { "page": upload["id"] } }]).to_string();
    let (status, refusal) = send(&daemon, "POST /v1/queues/work/jobs/bulk", &bearer(&other), job.as_bytes());
    assert_eq!(status, 404, "{refusal}");
    let query = format!("files={}", json!({ "page": upload["id"] }));
    let enqueued: Value =
        serde_json::from_str(&curl("/v1/queues/work/jobs", &["--url-query", &query, "-d", orders])).unwrap();
    let job = format!("/v1/jobs/{}", enqueued["id"].as_str().unwrap());
    curl(&format!("{job}?wait=50s"), &[]);

    let file = format!("{job}/output-files/%C3%A9%2Fa%22b.html");
    let attachment = "content-disposition: attachment; filename=\"a%22b.html\"";
    assert_contains(&curl(&file, &["-i"]), &[attachment, "application/octet-stream", "nosniff", "</script>"]);
    for (range, expected) in
        [("1-6", "script"), ("-7", "script>"), ("17-", "/script>"), ("17-999", "/script>")]
    {
        assert_eq!(curl(&file, &["-r", range]), expected);
    }
    assert_eq!(curl(&file, &["-r", "-999"]).len(), 25);
    assert_contains(&curl(&file, &["-i", "-r", "1-6"]), &[" 206 ", "content-range: bytes 1-6/25"]);
    assert_contains(&curl(&file, &["-i", "-r", "25-"]), &[" 416 ", "content-range: bytes */25"]);
    site.write("resumed", "<scr");
    curl(&file, &["-C", "-", "-o", "resumed"]);
    assert_eq!(site.read("resumed"), site.read("page"));
    assert_eq!((get(&daemon, &file, Some(&other)).0, get(&daemon, &file, None).0), (404, 401));
}

#[test]
fn a_download_stays_in_its_folder_and_shows_its_progress() {
    let site = Site::new();
    site.deploy_with_files("work", &[]);
    let _daemon = site.serve(&[]);
    let id = site.enqueue("work", "folder /out/linked; fill /out/linked/file 30000");
    site.wait_for_state(&id, "done");
    for folder in ["out", "elsewhere"] {
        fs::create_dir(site.path().join(folder)).unwrap();
    }
    symlink("../elsewhere", site.path().join("out/linked")).unwrap();
    assert_contains(&site.refused(&["download", &id, "-o", "out"]), &["out/linked is a link"]);

    for (command, bar) in [
        (format!("download {id} -o shown"), "downloading"),
        ("enqueue none --file shown/linked/file".into(), "uploading"),
    ] {
        let mut terminal = site.command("script", &["-qec", &format!("'{BINARY}' {command}"), "/dev/null"]);
        assert_contains(&site.spawn(terminal.env("TERM", "xterm")).finish().ok(), &[bar, "of 29.30 MiB"]);
    }

    let key = site.redis().keys("*work:h-results").remove(0);
    let field = id.rsplit('.').next().unwrap();
    let record: String = site.redis().query(&["HGET", &key, field]);
    site.redis().run(&["HSET", &key, field, &record.replace("linked/file", "../elsewhere/file")]);
    assert_contains(&site.refused(&["download", &id, "-o", "out"]), &["not a valid file name"]);
    assert!(below(&site.path().join("elsewhere"), 1).is_empty());
}

#[test]
fn run_takes_files_assets_arguments_and_an_environment() {
    let site = Site::on(None);
    fs::create_dir_all(site.path().join("assets/deep")).unwrap();
    site.write("assets/deep/template", "Dear");
    site.write("note", "hello");
    let orders = "read /assets/deep/template; arguments; copy /in/note /out/copy; child next given /out/copy";
    let flags =
        ["--file", "note", "--out", "out", "--assets", "assets", "--arg", "-a,b", "--env", "COLOUR=red=1"];
    let report = site.json(&[&["run", &files_guest(), orders], &flags[..]].concat());
    assert_eq!(report["result"], "Dear\n[\"-a,b\"] Ok(\"red=1\")");
    assert_eq!(report["output_files"], json!([{ "name": "copy", "size": 5, "sha256": SHA256_OF_HELLO }]));
    assert_eq!(
        (&report["children"][0]["files"], site.read("out/copy")),
        (&json!(["given"]), b"hello".into())
    );
    assert!(below(&site.path().join("data/scratch"), 1).is_empty());
    assert_contains(&site.refused(&["run", &files_guest(), "--env", "COLOUR"]), &["NAME=VALUE"]);
}

#[test]
fn a_failed_job_is_exported_with_its_files_and_assets_and_replays_elsewhere() {
    for record in ["--record=true", "--record=false"] {
        let site = Site::new();
        fs::create_dir(site.path().join("assets")).unwrap();
        site.write("assets/template", "Dear");
        site.write("note", "hello");
        site.deploy_with_files(
            "work",
            &[record, "--assets", "assets", "--disk", "1MiB", "--max-attempts", "1"],
        );
        let _daemon = site.serve(&[]);
        let id = site.enqueue_with(
            "work",
            "read /assets/template; read /in/a/note; fill /tmp/a 2000",
            &["--file", "a/note=note"],
        );
        assert_eq!(causes(&site.wait_for_state(&id, "abandoned")), ["limit"]);

        let elsewhere = Site::on(None);
        site.ok(&["export", &id, "-o", elsewhere.path().join("bug.job").to_str().unwrap()]);
        assert_contains(
            &elsewhere.refused(&["replay", "bug.job"]),
            &["over its 1.0 MiB", "ends as the case says"],
        );
        elsewhere.write("thief.job", format!("files.a.path = '{}'", site.path().join("note").display()));
        assert_contains(&elsewhere.refused(&["replay", "thief.job"]), &["is not a file in the folder of"]);
    }
}

#[test]
fn an_enqueue_can_be_repeated_with_its_key_after_its_files_have_gone() {
    let site = Site::new();
    site.deploy_with_files("work", &[]);
    let daemon = site.serve(&[]);
    let admin = bearer(&token(&site, "default", "admin"));
    let post = |path: &str, body: &str| {
        let (status, reply) = send(&daemon, &format!("POST {path}"), &admin, body.as_bytes());
        (status, serde_json::from_str::<Value>(&reply).unwrap())
    };
    let files = json!({ "note": post("/v1/files", "hello").1["id"] });
    let enqueue = |key: &str| {
        let job = json!([{ "payload": "read /in/note", "files": files, "idempotency_key": key }]);
        post("/v1/queues/work/jobs/bulk", &job.to_string())
    };

    let id = enqueue("once").1["items"][0]["id"].clone();
    wait_for_objects(&site, 0);
    assert_eq!(enqueue("once").1["items"], json!([{ "id": id, "duplicate": true }]));
    assert_eq!(enqueue("another").0, 404);
}

#[test]
fn a_file_with_many_names_is_fetched_once() {
    let (site, minio) = (Site::new(), Minio::start());
    site.configure(&minio.config());
    site.deploy_with_files("work", &[]);
    let daemon = site.serve(&[]);
    let admin = bearer(&token(&site, "default", "admin"));
    let upload: Value = serde_json::from_str(&send(&daemon, "POST /v1/files", &admin, b"hello").1).unwrap();
    let names = serde_json::Map::from_iter((0..1000).map(|it| (format!("{it}/note"), upload["id"].clone())));
    let job = json!([{ "payload": "sleep 30000", "files": names }]);
    assert_eq!(send(&daemon, "POST /v1/queues/work/jobs/bulk", &admin, job.to_string().as_bytes()).0, 200);

    let notes = || below(&site.path().join("data/scratch"), 5);
    wait_until("the job to have its files", || notes().len() == 1000);
    assert_eq!(fs::metadata(&notes()[0]).unwrap().nlink(), 1000);
}

#[test]
fn a_job_whose_acknowledgement_redis_has_lost_still_has_its_files() {
    let mut site = Site::new();
    site.deploy_with_files("work", &["--max-attempts", "1"]);
    site.write("note", "hello");
    let id = site.enqueue_with("work", "read /in/note", &["--file", "note"]);
    site.redis().run(&["SAVE"]);
    let daemon = site.serve(&[]);
    site.wait_for_state(&id, "done");
    // Once housekeeping has removed the file of a later job, it has had its chance at this one's.
    let later = site.enqueue_with("work", "", &["--file", "note", "--delay", "1h"]);
    site.ok(&["cancel", &later]);
    wait_until("the cancelled job's file to go", || stored(&site) <= 1);
    drop(daemon);

    site.redis.as_mut().unwrap().restart();
    assert_eq!(site.job(&id)["state"], "ready");
    let _daemon = site.serve(&[]);
    assert_eq!(site.wait_for_state(&id, "done")["result"], "hello");
}
