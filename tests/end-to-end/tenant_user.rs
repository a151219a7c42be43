//! `serve --only`, with a Redis user that has only that tenant's keys.

use std::fs;

use jobcell_queue::Partition;
use jobcell_test_support::{PASSWORD, wait_until};

use crate::{
    api::send,
    site::{Running, Site, assert_contains, puppet},
};

fn tag(tenant: &str) -> &'static str {
    Partition::of(&tenant.parse().unwrap()).tag()
}

/// `acme` has the user `limited`. Returns a tenant of the same partition, whose name begins as a receipt's key does.
fn with_tenants() -> (Site, String) {
    let site = Site::new();
    let neighbour =
        (0..).map(|number| format!("receipt-{number}")).find(|name| tag(name) == tag("acme")).unwrap();
    for tenant in ["acme", "bolt", &neighbour] {
        site.ok(&["tenant", "create", tenant]);
    }
    let (rules, password) = (site.line(&["tenant", "acl", "acme"]), format!(">{PASSWORD}"));
    let login = ["ACL", "SETUSER", "limited", "on", &password, "resetchannels"];
    site.redis().run(&Vec::from_iter(login.into_iter().chain(rules.split(' '))));
    // The client library gives its name, which Redis 7.2 and later know as a command.
    if site.redis().query::<Vec<redis::Value>>(&["COMMAND", "INFO", "client|setinfo"]) != [redis::Value::Nil]
    {
        site.redis().run(&["ACL", "SETUSER", "limited", "+client|setinfo"]);
    }
    (site, neighbour)
}

/// It shares only the file store with other processes.
fn serve_acme(site: &Site) -> Running {
    ["data/files", "own"].iter().for_each(|folder| fs::create_dir_all(site.path().join(folder)).unwrap());
    std::os::unix::fs::symlink(site.path().join("data/files"), site.path().join("own/files")).unwrap();
    let url = site.redis().url_for("limited");
    site.serve(&["--only", "acme", "--redis", &url, "--data", "own", "--lease", "1s"])
}

fn as_acme(site: &Site, arguments: &[&str]) -> String {
    site.line(&[arguments, &["--tenant", "acme"]].concat())
}

#[test]
fn it_runs_all_that_its_tenant_has_and_redis_refuses_it_nothing() {
    let (site, neighbour) = with_tenants();
    let own = ["--tenant", "acme", "--allow-state", "--allow-children", "--backoff", "10ms", "--log-all"];
    site.deploy_puppet("work", &own);
    site.deploy_puppet("child", &["--all-tenants"]);
    site.deploy_with_files("copy", &own[..2]);
    site.deploy_with_steps("flow", &own[..3]);
    // The neighbour's job is due, and its housekeeping too.
    site.enqueue_with("child", "", &["--tenant", &neighbour, "--delay", "1ms"]);
    site.write("note", "hello");
    let daemon = serve_acme(&site);

    as_acme(&site, &["enqueue", "work", "steps add count 1; children child 2; panic-once", "--wait"]);
    assert_eq!(as_acme(&site, &["enqueue", "work", "late", "--delay", "50ms", "--wait"]), "late");
    let copy = as_acme(&site, &["enqueue", "copy", "copy /in/note /out/copy", "--file", "note"]);
    as_acme(
        &site,
        &["enqueue", "flow", "run a add steps; sleep nap 30; map parts flow 2 run it say {}", "--wait"],
    );
    wait_until("the children and the copy", || site.count("child", "done") + site.count("copy", "done") == 3);
    as_acme(&site, &["download", &copy, "-o", "out"]);
    assert_eq!(site.read("out/copy"), b"hello");
    assert_eq!(as_acme(&site, &["state", "get", "count"]), "1");

    // Unused files are left to a daemon that has every key.
    let _other = site.serve(&["--only", "bolt"]);
    site.redis().release_files_of_done_jobs();
    wait_until("the input file to go", || site.total("acme", "file_bytes") == 4096);
    wait_until("its usage to be stored", || site.used("acme", "jobs") >= 5);
    wait_until("its log to be stored", || !as_acme(&site, &["logs"]).is_empty());
    assert_eq!(site.column(&["daemons"], "only")[0], r#"["acme"]"#);
    assert!(daemon.is_ready());
    assert_contains(&send(&daemon, "GET /v1/queues", "", b"").1, &["serves no API"]);
    site.ok(&["check"]);

    // Only the questions at its start: whether it is limited, and how Redis is set up.
    let refusals = format!("{:?}", site.redis().query::<redis::Value>(&["ACL", "LOG"]));
    assert_eq!(refusals.matches("user=limited").count(), 2, "{refusals}");
    assert_contains(&refusals, &["default:h-totals", "config|get"]);
    assert!(!daemon.log().contains("cannot"), "{}", daemon.log());
}

#[test]
fn it_rolls_a_bad_canary_back() {
    let (site, _) = with_tenants();
    site.deploy_puppet("work", &["--tenant", "acme"]);
    as_acme(&site, &["deploy", &puppet(), "--type", "work", "--timeout", "10ms", "--canary", "50"]);
    let daemon = serve_acme(&site);
    site.flood("acme", "work", "sleep 50", 400);
    daemon.wait_for_log("canary rolled back");
    site.wait_for_count("work", "done", 400);
}

#[test]
fn its_user_can_neither_read_nor_change_what_others_have() {
    let (site, neighbour) = with_tenants();
    site.write("note", "private");
    for tenant in ["default", "bolt", &neighbour] {
        site.deploy_with_files("copy", &["--tenant", tenant]);
        site.set_secret("key", "private", &["--tenant", tenant]).ok();
        site.ok(&["token", "create", "--scope", "admin", "--tenant", tenant]);
        site.ok(&["enqueue", "copy", "read /in/note", "--file", "note", "--tenant", tenant]);
    }
    let mut limited = redis::Client::open(site.redis().url_for("limited")).unwrap().get_connection().unwrap();
    let mut is_refused = |words: &[&str]| {
        let direct = redis::cmd(words[0]).arg(&words[1..]).exec(&mut limited);
        let script = redis::Script::new("return redis.call(ARGV[1], KEYS[1], unpack(ARGV, 2))");
        let in_script = script.key(words[1]).arg(words[0]).arg(&words[2..]).invoke::<()>(&mut limited);
        let says_so = |error: redis::RedisError| {
            ["permission", "can't"].iter().any(|it| error.to_string().contains(it))
        };
        direct.is_err_and(says_so) && in_script.is_err_and(says_so)
    };
    let own_partition = format!("jobcell:{{{}}}:", tag("acme"));
    let keys = site.redis().keys("*");
    let of_others =
        Vec::from_iter(keys.iter().filter(|key| key.matches(':').count() > 2 && !key.contains(":acme:")));
    assert!(of_others.len() > 20, "{of_others:?}");
    for key in of_others {
        assert!(is_refused(&["HGETALL", key]) && is_refused(&["DEL", key]), "{key}");
    }
    for name in ["format", "h-tenants", "h-handlers", "z-ticks"] {
        let key = own_partition.clone() + name;
        assert!(is_refused(&["DEL", &key]) && is_refused(&["HSET", &key, "a", "b"]), "{key}");
    }
    for name in ["s-queues", "s-ready", "z-due", "z-files"] {
        let key = own_partition.clone() + name;
        assert!(
            is_refused(&["DEL", &key])
                && is_refused(&["SET", &key, ""])
                && is_refused(&["PEXPIRE", &key, "1"]),
            "{key}"
        );
    }
    assert!(is_refused(&["ZRANGE", &(own_partition.clone() + "z-files"), "0", "-1"]));
    redis::cmd("HSET").arg("jobcell:{31dk}:h-daemons").arg("id").arg("nonsense").exec(&mut limited).unwrap();
    site.ok(&["daemons"]);
    assert!(redis::cmd("SCAN").arg(0).exec(&mut limited).is_err());

    // It can write to the index. Entries that name all of the neighbour's files must cost it none.
    let files = format!("{own_partition}{neighbour}:h-files");
    let index = own_partition + "z-files";
    for field in site.redis().query::<Vec<String>>(&["HKEYS", &files]) {
        redis::cmd("ZADD").arg(&index).arg(0).arg(format!("{neighbour} {field}")).exec(&mut limited).unwrap();
    }
    site.ok(&["pause", "copy", "--tenant", &neighbour]);
    let _daemon = site.serve(&["--data", "data"]);
    wait_until("the entries to be looked at", || {
        site.redis().query::<u64>(&["ZCOUNT", &index, "0", "0"]) == 0
    });
    site.ok(&["resume", "copy", "--tenant", &neighbour]);
    site.wait_for_count("copy", "done", 3);
    site.ok(&["check"]);
}

#[test]
fn a_wrong_use_of_that_user_is_named() {
    let (site, _) = with_tenants();
    let url = site.redis().url_for("limited");
    for flags in [&[][..], &["--only", "acme,bolt"], &["--only", "bolt"]] {
        assert_contains(
            &site.refused(&[&["serve", "--redis", &url], flags].concat()),
            &["serve --only TENANT"],
        );
    }
    assert_contains(&site.refused(&["tenant", "acl", "default"]), &["operator's"]);
    assert_contains(&site.refused(&["tenant", "acl", "absent"]), &["absent"]);
}
