//! Shared handlers, config, secrets, reuse, and components that are hard to compile.

use jobcell_test_support::example_guest;

use crate::{
    site::{BINARY, Site, assert_contains, puppet},
    tenants::acme,
};

#[test]
fn one_handler_serves_all_tenants_each_with_its_own_limits_state_and_secrets() {
    let site = Site::new();
    let _daemon = site.serve(&[]);
    site.deploy_puppet("work", &["--all-tenants", "--allow-state", "--max-attempts", "1"]);
    let wait = |tenant, payload| site.run(&["enqueue", "work", payload, "--wait", "--tenant", tenant]);
    for (tenant, memory) in [("large", "64MiB"), ("small", "8MiB")] {
        site.ok(&["tenant", "create", tenant, "--max-memory", memory]);
        site.set_secret("key", &format!("of-{tenant}"), &["--type", "work", "--tenant", tenant]).ok();
        assert_eq!(wait(tenant, "steps add n 1; get n; secret key").ok(), format!("1 of-{tenant}"));
    }
    wait("large", "allocate 20").ok();
    assert_contains(&wait("small", "allocate 20").refused(), &["its limit is 8.0 MiB"]);
    assert_eq!(site.redis().keys("*h-files").len(), 1);
    assert_contains(
        &site.refused(&["handler", "set", "work", "--tenant", "small", "--reuse"]),
        &["serves all tenants"],
    );

    site.deploy_puppet("work", &["--tenant", "small"]);
    site.ok(&["deploy", example_guest("markdown").to_str().unwrap(), "--type", "work", "--all-tenants"]);
    assert_eq!([wait("large", "new").ok(), wait("small", "own").ok()], ["<p>new</p>\n", "own"]);
    site.ok(&["handler", "remove", "work", "--all-tenants"]);
    assert_contains(&site.refused(&["handler", "show", "work", "--tenant", "large"]), &["has no handler"]);
}

#[test]
fn limits_config_and_secrets_change_without_a_redeploy() {
    let site = acme(&[], &["--max-attempts", "1"]);
    let _daemon = site.serve(&[]);
    let read = || site.ok(&["enqueue", "work", "steps config colour; secret key", "--wait"]);
    assert_eq!(read(), "none none");
    site.ok(&["config", "set", "colour", "teal", "--type", "work"]);
    site.set_secret("key", "\u{feff}open-sesame\r\n", &["--type", "work"]).ok();
    assert_eq!(read(), "teal open-sesame");
    site.deploy_puppet("work", &["--max-attempts", "1"]);
    site.ok(&["config", "unset", "colour", "--type", "work"]);
    assert_eq!(read(), "none open-sesame");

    site.ok(&["handler", "set", "work", "--timeout", "50ms"]);
    assert_contains(
        &site.refused(&["enqueue", "work", "spin", "--wait"]),
        &["attempt 1 (timeout)", "its 50ms"],
    );
    assert_contains(
        &site.refused(&["handler", "set", "work", "--memory", "64KiB"]),
        &["the component starts with"],
    );
    assert_contains(&site.refused(&["config", "set", "a", "b", "--type", "none"]), &["has no handler"]);
}

#[test]
fn a_secret_is_in_no_reply_no_log_and_not_in_redis() {
    let site = acme(&[], &[]);
    let daemon = site.serve(&[]);
    let set = site.set_secret("key", "open-sesame", &["--type", "work", "--json"]).ok();
    let failure = site.refused(&["enqueue", "work", "steps secret key; leak", "--wait"]);
    assert_contains(&failure, &["said [secret]", "printed [secret]"]);

    let stored: Vec<String> = site.redis().query(&["HGETALL", &site.redis().keys("*h-variables")[0]]);
    let shown = [
        set,
        failure,
        daemon.log(),
        stored.concat(),
        site.ok(&["handler", "show", "work"]),
        site.ok(&["audit"]),
    ];
    assert!(shown.iter().all(|text| !text.contains("sesame")), "{shown:?}");
}

#[test]
fn a_wrong_or_missing_key_is_named_and_the_jobs_wait() {
    let site = acme(&[], &[]);
    site.set_secret("key", "open-sesame", &["--type", "work"]).ok();
    let id = site.enqueue("work", "steps secret key");
    let serve_with = |key: &str| {
        site.spawn(site.command(BINARY, &["serve", "--until-idle"]).env("JOBCELL_SECRET_KEY", key))
            .finish()
            .stderr
    };
    assert_contains(
        &serve_with(&"f".repeat(64)),
        &["the secret `key` was encrypted with the key ", "JOBCELL_SECRET_KEY"],
    );
    assert_contains(&serve_with(""), &["secrets and connections need a key"]);
    assert_contains(&serve_with("hunter2"), &["64 hexadecimal digits"]);
    assert_eq!(site.job(&id)["attempts"], 0);
}

#[test]
fn a_reused_instance_stays_with_its_tenant_and_version_and_ends_at_a_trap() {
    let site = Site::new();
    site.ok(&["tenant", "create", "other"]);
    site.deploy_puppet("work", &["--all-tenants", "--reuse", "--max-attempts", "1"]);
    let _daemon = site.serve(&["--concurrency", "1"]);
    let calls = |tenant| site.ok(&["enqueue", "work", "count-calls", "--wait", "--tenant", tenant]);
    assert_eq!([calls("default"), calls("default"), calls("other"), calls("default")], ["1", "2", "1", "3"]);

    site.ok(&["enqueue", "work", "print from an earlier job", "--wait"]);
    assert!(!site.refused(&["enqueue", "work", "panic now", "--wait"]).contains("earlier job"));
    assert_eq!([calls("default"), calls("default")], ["1", "2"]);
    site.deploy_puppet("work", &["--all-tenants", "--reuse", "--allow-children"]);
    assert_eq!(calls("default"), "1");
    for (steps, ends_it) in [("steps children other 1", false), ("steps forget-child other", true)] {
        site.ok(&["enqueue", "work", steps, "--wait"]);
        assert_eq!(calls("default") == "1", ends_it, "{steps}");
    }
    site.ok(&["handler", "set", "work", "--all-tenants", "--reuse=false"]);
    assert_eq!([calls("default"), calls("default")], ["1", "1"]);
}

#[test]
fn a_component_that_hangs_the_compiler_is_refused_and_delays_nobody() {
    let site = acme(&[], &[]);
    site.write("short.toml", "[limits]\ncompile_time = '2s'");
    let daemon = site.serve(&["--config", "short.toml"]);
    let token = crate::api::token(&site, "default", "admin");
    let tangle: String = (0..4000)
        .map(|local| format!("(if (local.get {local}) (then (local.set {} (call 0))))", (local + 7) % 4000))
        .collect();
    let function = format!(
        "(func (result i32) (local {}) (loop {tangle} (br_if 0 (call 0))) (i32.const 0))",
        "i32 ".repeat(4000)
    );
    let file = site.write(
        "hang.wasm",
        wat::parse_str(format!("(component (core module {}))", function.repeat(8))).unwrap(),
    );

    let mut hanging =
        site.start(&["deploy", &file, "--type", "hang", "--url", &daemon.url(), "--token", &token]);
    site.ok(&[
        "deploy",
        &puppet(),
        "--type",
        "work",
        "--tenant",
        "default",
        "--url",
        &daemon.url(),
        "--token",
        &token,
    ]);
    assert_eq!(site.ok(&["enqueue", "work", "meanwhile", "--wait"]), "meanwhile");
    assert_contains(&hanging.finish().refused(), &["took over 2 s of CPU time", "compile_time"]);
}

#[test]
fn handler_show_has_every_setting_that_deploy_takes() {
    let site = Site::new();
    let settings = "timeout=9s memory=10MiB allow-http=https://a.example allow-state allow-children \
        allow-secrets=hooks/ allow-files disk=20MiB arg=-v env=A=b record log-all raw-php max-attempts=11 backoff=12s max-backoff=13m \
        concurrency=17 rate=18/1s key-concurrency=2 key-rate=3/1s max-snooze-age=19h keep-results=14 \
        keep-results-for=15h keep-payloads on-abandoned=a on-rollback=b keep-abandoned-for=16h";
    let flags = Vec::from_iter(settings.split(' ').map(|setting| format!("--{setting}")));
    site.deploy_puppet("work", &Vec::from_iter(flags.iter().map(String::as_str)));
    let shown = site.ok(&["handler", "show", "work"]);
    let shown = shown.lines().skip(3).map(|line| line.split_whitespace().collect::<Vec<_>>().join("="));
    assert_eq!(Vec::from_iter(shown).join(" ").replace("=yes", "").replace(".0=MiB", "MiB"), settings);

    // It goes with neither `record` nor files.
    let reused = site.ok(&["handler", "set", "work", "--reuse", "--record=false", "--allow-files=false"]);
    assert!(reused.contains("reuse") && !reused.contains("record"), "{reused}");
    // And this does not go with state.
    site.set_connection("db", "postgres://shop@db.example.com/shop", &[]).ok();
    let set =
        ["handler", "set", "work", "--allow-state=false", "--allow-connection=db", "--transactional=db"];
    assert_contains(&site.ok(&set), &["allow-connection", "transactional"]);
    let help = site.ok(&["handler", "set", "--help"]);
    let own_flags = help.split("Options of every command").next().unwrap().matches("\n      --").count();
    let others =
        ["--reuse", "--allow-steps", "--assets", "--all-tenants", "--allow-connection", "--transactional"];
    assert_eq!(own_flags, flags.len() + others.len(), "{help}");
}
