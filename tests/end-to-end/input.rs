//! Files as people save them.

use std::{io::Write, process::Stdio};

use jobcell_test_support::wait_until;

use crate::site::{BINARY, Site, assert_contains};

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

fn ready_payloads(site: &Site, job_type: &str) -> Vec<String> {
    let jobs = site.json_lines(&["jobs", "--type", job_type, "--state", "ready", "--payload"]);
    jobs.iter().map(|job| job["payload"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn json_lines_give_the_same_jobs_however_they_are_saved() {
    let site = Site::new();
    for (number, text) in [
        "{\"a\": \"é\"}\n[1.50]\n",
        "\u{feff}{\"a\": \"é\"}\r\n[1.50]\r\n",
        "\n\n  {\"a\": \"é\"} \t\n \r\n[1.50]",
        "{\"a\": \"é\"}\n\u{feff}[1.50]\n\n",
    ]
    .iter()
    .enumerate()
    {
        let job_type = number.to_string();
        assert_eq!(
            site.ok(&["enqueue", &job_type, "--jsonl", &site.write("jobs.jsonl", text)]),
            "enqueued 2 jobs\n"
        );
        assert_eq!(ready_payloads(&site, &job_type), ["{\"a\": \"é\"}", "[1.50]"]);
    }
}

#[test]
fn a_file_with_a_bad_line_enqueues_nothing_and_the_line_is_named() {
    let site = Site::new();
    let good = "{}\n".repeat(2000);
    for (contents, expected) in [
        (
            format!("{good}\n{{\"a\": }}\n{good}").into_bytes(),
            "line 2002: it is not JSON: expected value at column 7",
        ),
        (b"[\n  1\n]\n".to_vec(), "jq -c"),
        (b"{}\r{}\r".to_vec(), "carriage return alone"),
        (b"1\n\"caf\xe9\"\n".to_vec(), "line 2: it is not UTF-8"),
        (utf16("\u{feff}{}\n"), "line 1: it is not UTF-8"),
        (utf16("{}\n"), "line 1: it is not UTF-8"),
        (
            format!("1\n\"{}\"", "x".repeat(8 << 20)).into_bytes(),
            "line 2: it is over the payload limit of 8.0 MiB",
        ),
    ] {
        let error = site.refused(&["enqueue", "work", "--jsonl", &site.write("jobs.jsonl", contents)]);
        assert_contains(&error, &["nothing was enqueued", "jobs.jsonl", expected]);
    }
    assert_eq!(site.count("work", "ready"), 0);
}

#[test]
fn a_pipe_says_how_far_it_got_and_a_key_lets_it_be_sent_again() {
    let site = Site::new();
    let pipe = |text: String| {
        let arguments = ["enqueue", "work", "--jsonl", "-", "--idempotency-key", "import"];
        let mut running = site.spawn(site.command(BINARY, &arguments).stdin(Stdio::piped()));
        running.process.0.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
        running.finish()
    };
    let error = pipe("1\n".repeat(700) + "oops\n2\n").refused();
    assert_contains(&error, &["enqueued 700 jobs up to line 700", "line 701: it is not JSON"]);
    assert_eq!(site.count("work", "ready"), 700);
    assert_eq!(pipe("1\n".repeat(702)).ok(), "enqueued 2 jobs (and dropped 700 duplicates)\n");
}

#[test]
fn a_slow_pipe_s_lines_are_enqueued_as_they_come() {
    let site = Site::new();
    let mut running =
        site.spawn(site.command(BINARY, &["enqueue", "work", "--jsonl", "-"]).stdin(Stdio::piped()));
    for count in 1..=2 {
        running.process.0.stdin.as_ref().unwrap().write_all(b"{}\n\n").unwrap();
        site.wait_for_count("work", "ready", count);
    }
    drop(running.process.0.stdin.take());
    assert_eq!(running.finish().ok(), "enqueued 2 jobs\n");

    let rerunnable = ["enqueue", "work", "--jsonl", "-", "--root", "r", "--idempotency-key", "k"];
    assert_contains(&site.refused(&rerunnable), &["give --root-time"]);
}

#[test]
fn a_large_stream_is_enqueued_in_constant_memory() {
    let site = Site::new();
    let mut running =
        site.spawn(site.command(BINARY, &["enqueue", "work", "--jsonl", "-"]).stdin(Stdio::piped()));
    let mut stdin = running.process.0.stdin.take().unwrap();
    let megabyte = format!("\"{}\"\n", "x".repeat(2000)).repeat(500);
    let mut sent = 0;
    let mut peak_after = |megabytes| {
        (0..megabytes).for_each(|_| stdin.write_all(megabyte.as_bytes()).unwrap());
        sent += 500 * megabytes;
        wait_until("the jobs to arrive", || site.count("work", "ready") == sent);
        running.kib("VmHWM")
    };
    let (early, late) = (peak_after(10), peak_after(100));
    assert!(late < early + (24 << 10), "{early} KiB grew to {late} KiB");
}

#[test]
fn a_terminal_gets_a_progress_bar() {
    let site = Site::new();
    site.write("jobs.jsonl", "{}\n".repeat(5000));
    let on_terminal = ["-qec", &format!("'{BINARY}' enqueue work --jsonl jobs.jsonl"), "/dev/null"];
    let shown = site.spawn(site.command("script", &on_terminal).env("TERM", "xterm")).finish().ok();
    assert_contains(&shown, &["enqueueing ", "/14.65 KiB", "enqueued 5000 jobs"]);
    assert_eq!(site.run(&["enqueue", "work", "--jsonl", "jobs.jsonl"]).stderr, "");
}

#[test]
fn an_endless_payload_is_refused() {
    let site = Site::new();
    assert_contains(&site.refused(&["enqueue", "work", "@/dev/zero"]), &["over the limit of 8.0 MiB"]);
    assert_contains(&site.refused(&["enqueue", "work", "--jsonl", "/dev/zero"]), &["line 1: it is over"]);
    assert_contains(&site.refused(&["enqueue", "work", "@missing"]), &["cannot open the payload missing"]);
}

#[test]
fn a_config_file_works_however_it_is_saved_and_gives_way_to_flags() {
    let site = Site::new();
    site.ok(&["tenant", "create", "acme"]);
    let clean = "tenant = \"acme\"\n\n[limits]\npayload = \"1KiB\"\n";
    for text in [
        clean.to_owned(),
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        format!("\n\n{}", clean.trim()),
    ] {
        let config = site.write("jobcell.toml", text);
        site.ok(&["enqueue", "work", &"x".repeat(1024), "--config", &config]);
        assert_contains(
            &site.refused(&["enqueue", "work", &"x".repeat(1025), "--config", &config]),
            &["1.0 KiB"],
        );
    }
    assert_eq!(site.json(&["status"])["tenant"], "acme");

    let listed = |environment, flags: &[&str]| {
        let arguments = [&["status", "--json", "--config", "jobcell.toml"], flags].concat();
        site.spawn(site.command(BINARY, &arguments).env("JOBCELL_TENANT", environment))
            .finish()
            .ok()
            .lines()
            .count()
    };
    assert_eq!((listed("default", &[]), listed("default", &["--tenant", "acme"])), (0, 1));
}

#[test]
fn a_mistake_in_the_config_file_is_named_with_its_line() {
    let site = Site::new();
    for (contents, expected) in [
        (
            b"\r\n[serve]\r\nconcurency = 4\r\n".to_vec(),
            "line 3: unknown field `concurency`, expected one of `listen`",
        ),
        (b"[serve]\nlease = \"soon\"\n".to_vec(), "line 2: invalid value: string \"soon\""),
        (b"\nredis = redis://:secret@127.0.0.1\n".to_vec(), "line 2: "),
        ("tenant\u{a0}= \"a\"\n".into(), "a no-break space"),
        (b"[limits]\npayload = \"1GiB\"\n".to_vec(), "`payload` under [limits] is too large"),
        (utf16("\u{feff}tenant = \"a\"\n"), "line 1: this is not UTF-8"),
    ] {
        let error = site.refused(&["status", "--config", &site.write("jobcell.toml", contents)]);
        assert_contains(&error, &["jobcell.toml", expected]);
        assert!(!error.contains("secret"), "{error}");
    }
}
