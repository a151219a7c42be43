//! The outbox while nothing breaks. The fault suite has the rest.

use std::{io::Write, process::Stdio};

use jobcell_test_support::{Engine, Process, wait_until};
use serde_json::json;

use super::{ENGINES, Shop};
use crate::site::{BINARY, assert_contains};

fn open(engine: Engine) -> Shop {
    let shop = Shop::open(engine, &[]);
    for _again in 0..2 {
        assert_contains(&shop.site.ok(&["connection", "outbox", "db"]), &["now drain jobcell_outbox in db"]);
    }
    shop
}

fn row(id: u32) -> String {
    format!(
        r#"insert into jobcell_outbox (type, payload) values ('work', '["insert into paid values ({id})"]');"#
    )
}

#[test]
fn a_row_is_one_job_if_it_commits_however_late_and_none_if_it_rolls_back() {
    for engine in ENGINES {
        let shop = open(engine);
        let mut slow = Process::spawn(shop.database.client().stdin(Stdio::piped()).stdout(Stdio::null()));
        let mut input = slow.0.stdin.take().unwrap();
        let lock = shop.either("select pg_advisory_lock(7);", "select get_lock('inserted', 0);");
        writeln!(input, "begin; {} {lock}", row(1)).unwrap();
        let locks = shop.either(
            "select count(*) from pg_locks where objid = 7",
            "select count(is_used_lock('inserted'))",
        );
        wait_until("the first row to have its id", || shop.database.count(locks) == 1);

        shop.database.query(&format!("begin; {} rollback; {}", row(2), row(3)));
        wait_until("the later row's job", || shop.paid() == "3");
        writeln!(input, "commit;").unwrap();
        shop.site.wait_for_count("work", "done", 2);
        wait_until("the rows to go", || shop.database.count("select count(*) from jobcell_outbox") == 0);
        assert_eq!(shop.paid(), "1 3");
    }
}

#[test]
fn a_row_has_a_jobs_options_and_one_that_is_not_valid_holds_up_no_other() {
    for engine in ENGINES {
        let shop = open(engine);
        shop.database.query(
            "insert into jobcell_outbox (type, payload, delay, priority, dedup, order_key, idempotency_key) values \
             ('', '', null, null, null, null, null), ('a', '', 'soon', null, null, null, null), \
             ('a', '', null, 'urgent', null, null, null), ('a', repeat('x', 9000000), null, null, null, null, null), \
             ('a', 'Zoë 🦀', '1h', 'high', null, null, null), \
             ('b', '', null, null, 'd', null, null), ('b', '', null, null, 'd', null, null), \
             ('c', '', null, null, null, 'o', null), ('c', '', null, null, null, 'o', null), \
             ('d', '', null, null, null, null, 'i'), ('d', '', null, null, null, null, 'i')",
        );
        let test = || shop.site.ok(&["connection", "test", "db"]);
        wait_until("the rows to be drained", || test().contains("0 rows waiting, and 4 with an error"));
        let errors = shop.database.query("select error from jobcell_outbox");
        assert_contains(
            &errors,
            &["job type", "its delay is not valid", "urgent", "its payload is over the limit"],
        );
        assert_contains(
            &String::from_utf8(shop.site.run(&["doctor"]).stdout).unwrap(),
            &["4 of its outbox's rows"],
        );

        let job = shop.site.json(&["jobs", "--type", "a", "--state", "delayed", "--payload"]);
        assert_eq!(json!([job["payload"], job["priority"]]), json!(["Zoë 🦀", "high"]));
        let counts =
            [("b", "ready"), ("c", "waiting"), ("d", "ready")].map(|(it, state)| shop.site.count(it, state));
        assert_eq!(counts, [1; 3]);
        shop.database
            .query("update jobcell_outbox set priority = 'low', error = null where priority = 'urgent'");
        shop.site.wait_for_count("a", "ready", 1);
    }
}

#[test]
fn two_daemons_drain_a_backlog_once_and_one_without_the_key_drains_nothing() {
    let shop = open(Engine::Postgres);
    drop(shop.daemon);
    shop.database.query("insert into jobcell_outbox (type) select 'a' from generate_series(1, 20000)");
    let keyless =
        shop.site.spawn(shop.site.command(BINARY, &["serve"]).env("JOBCELL_SECRET_KEY", "f".repeat(64)));
    keyless.wait_for_log("cannot drain the outbox");
    assert_eq!(shop.site.count("a", "ready"), 0);

    let _daemons = [(); 2].map(|()| shop.site.serve(&[]));
    wait_until("the rows to go", || shop.database.count("select count(*) from jobcell_outbox") == 0);
    assert_eq!(shop.site.count("a", "ready"), 20_000);
    shop.site.ok(&["connection", "outbox", "db", "--stop"]);
    let sockets = "select count(*) from pg_stat_activity where application_name = 'jobcell'";
    wait_until("the daemons to leave", || shop.database.count(sockets) == 0);
}

#[test]
fn a_row_that_is_drained_again_is_the_same_job_also_if_redis_has_lost_that() {
    for engine in ENGINES {
        let shop = Shop::open(engine, &["--transactional", "db"]);
        shop.site.ok(&["connection", "outbox", "db"]);
        let id = shop.either("overriding system value", "");
        let drain = || {
            shop.database.query(&format!(
                r#"insert into jobcell_outbox (id, uuid, type, payload) {id}
                   values (7, '00000000-0000-4000-8000-000000000007', 'work', '["insert into paid values (1)"]')"#
            ));
            wait_until("the row to go", || shop.database.count("select count(*) from jobcell_outbox") == 0);
        };
        let forget =
            |keys| shop.site.redis().keys(keys).iter().for_each(|key| shop.site.redis().run(&["DEL", key]));

        // It outlasts its idempotency key, first while its job is ready, and then while the result is kept.
        shop.site.ok(&["pause", "work"]);
        for _ in 0..2 {
            drain();
            forget("*-memos");
        }
        assert_eq!(shop.site.count("work", "ready"), 1);
        shop.site.ok(&["resume", "work"]);
        shop.site.wait_for_count("work", "done", 1);
        drain();
        shop.site.ok(&["check"]);
        assert_eq!(shop.site.results("work").len(), 1);

        // As after a failover to a replica that never had the job.
        shop.site.ok(&["purge", "--type", "work", "--state", "done"]);
        forget("*-memos");
        drain();
        wait_until("the job to be done again", || shop.site.results("work").len() == 1);
        assert_eq!(shop.paid(), "1");
    }
}
