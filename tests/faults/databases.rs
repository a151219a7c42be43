//! What the outbox and `--transactional` survive. Rows are counted, and not acknowledgements.
//!
//! Each order commits with a row of the outbox. Its job inserts a charge, and has a child that inserts a receipt.
//! Neither table has a key that would hide a repeat.

use std::{thread::sleep, time::Duration};

use jobcell_test_support::{
    Database, Engine, PASSWORD, Proxy, Servers, Signal, Topology, wait_until, wait_up_to,
};
use rand::{RngExt, SeedableRng, seq::SliceRandom};
use rand_chacha::ChaCha8Rng;
use serde_json::json;

use self::Fault::*;
use crate::{
    daemons::{self, LEASE, Machine},
    run::{setting, take_turn},
    site::{BINARY, Running, Site, connections_guest},
};

const ORDERS_PER_FAULT: u64 = 150;

#[derive(Debug, Clone, Copy)]
enum Fault {
    KillDaemon,
    FreezeDaemon,
    KillRedis,
    KillDatabase,
    LoseRedisReplies,
    LoseDatabaseReplies,
    CrashBeforeAcknowledging,
    CrashBeforeDeletingOutboxRows,
}

const FAULTS: [Fault; 8] = [
    KillDaemon,
    FreezeDaemon,
    KillRedis,
    KillDatabase,
    LoseRedisReplies,
    LoseDatabaseReplies,
    CrashBeforeAcknowledging,
    CrashBeforeDeletingOutboxRows,
];

struct Shop {
    daemons: Vec<Running>,
    site: Site,
    redis: Servers,
    database: Database,
    to_redis: Proxy,
    to_database: Proxy,
    orders: u64,
}

impl Shop {
    fn open(engine: Engine) -> Self {
        let (redis, database) = (Servers::start(Topology::Standalone, false), Database::start(engine));
        let (to_redis, to_database) = (Proxy::start(&redis.data[0]), Proxy::before(database.port()));
        let site = Site::at(&to_redis.url().replace("//", &format!("//least:{PASSWORD}@")));
        database.query(
            "create table orders (id int); create table charges (id int); create table receipts (id int)",
        );
        site.set_connection("db", &format!("{}?pool_size=4", database.url_through(to_database.port())), &[])
            .ok();
        site.ok(&["connection", "outbox", "db"]);
        let guest = connections_guest();
        let flags =
            "--transactional db --allow-children --keep-results 100000 --max-attempts 100 --backoff 10ms";
        for job_type in ["charge", "receipt"] {
            site.ok(&Vec::from_iter(
                ["deploy", &guest, "--type", job_type].into_iter().chain(flags.split(' ')),
            ));
        }
        let daemons =
            (0..2).map(|number| daemons::start(&site, BINARY, number, Machine::Sound, &[])).collect();
        let shop = Self { daemons, site, redis, database, to_redis, to_database, orders: 0 };
        // It makes jobcell_transactions.
        shop.site.ok(&["enqueue", "receipt", "[]", "--wait"]);
        shop
    }

    /// Also some that are rolled back, and so must leave nothing.
    fn take_orders(&mut self) {
        let steps = |id| {
            let receipt = json!(["receipt", [format!("insert into receipts values ({id})")]]);
            json!([format!("insert into charges values ({id})"), format!("select {id}"), {"sleep": 50}, {"child": receipt}])
        };
        for (first, ending) in [(1_000_000, "rollback"), (self.orders, "commit")] {
            let rows = |row: &dyn Fn(u64) -> String| {
                Vec::from_iter((first..first + ORDERS_PER_FAULT).map(row)).join(",")
            };
            self.database.query(&format!(
                "begin; insert into orders values {}; insert into jobcell_outbox (type, payload) values {}; {ending}",
                rows(&|id| format!("({id})")),
                rows(&|id| format!("('charge', '{}')", steps(id)))
            ));
        }
        self.orders += ORDERS_PER_FAULT;
    }

    fn inject(&mut self, fault: Fault, victim: usize, length: Duration) {
        println!("{fault:?}");
        if let CrashBeforeDeletingOutboxRows = fault {
            self.refuse_deletes_from_outbox(true);
        }
        self.take_orders();
        wait_until("the first of the new orders to be charged", || {
            self.database.count(&format!(
                "select count(*) from charges where id >= {}",
                self.orders - ORDERS_PER_FAULT
            )) > 0
        });
        match fault {
            KillDaemon => self.restart(&[victim]),
            FreezeDaemon => {
                self.daemons[victim].process.signal(Signal::STOP);
                sleep(LEASE + length);
                self.daemons[victim].process.signal(Signal::CONT);
            }
            KillRedis => {
                self.redis.data[0].kill();
                sleep(length);
                self.redis.data[0].restart();
            }
            KillDatabase => {
                self.database.kill();
                sleep(length);
                self.database.restart();
            }
            LoseRedisReplies => lose_replies(&self.to_redis, length),
            LoseDatabaseReplies => lose_replies(&self.to_database, length),
            CrashBeforeAcknowledging => {
                self.to_redis.fall_silent();
                sleep(LEASE / 2);
                self.restart(&[0, 1]);
            }
            CrashBeforeDeletingOutboxRows => {
                self.restart(&[0, 1]);
                self.refuse_deletes_from_outbox(false);
            }
        }
    }

    fn refuse_deletes_from_outbox(&self, refuses: bool) {
        self.database.query(match (self.database.engine, refuses) {
            (Engine::Postgres, true) => {
                "create function refuse() returns trigger language plpgsql as 'begin raise ''no''; end'; \
                 create trigger refuse before delete on jobcell_outbox execute function refuse()"
            }
            (Engine::Postgres, false) => "drop function refuse cascade",
            (Engine::MariaDb, true) => {
                "create trigger refuse before delete on jobcell_outbox for each row signal sqlstate '45000'"
            }
            (Engine::MariaDb, false) => "drop trigger refuse",
        });
    }

    fn restart(&mut self, numbers: &[usize]) {
        for &number in numbers {
            self.daemons[number].process.kill();
            let log = self.daemons[number].log();
            assert!(!log.contains(PASSWORD) && !log.contains("panicked at host"), "{log}");
        }
        for &number in numbers {
            self.daemons[number] = daemons::start(&self.site, BINARY, number, Machine::Sound, &[]);
        }
    }

    /// What is wrong, once all is done.
    fn audit(&self) -> Vec<String> {
        wait_up_to(Duration::from_secs(180), "every job to be done", || {
            let is_drained = self.database.count("select count(*) from jobcell_outbox") == 0;
            let is_done = self.site.count("charge", "done") >= self.orders
                && self.site.count("receipt", "done") > self.orders;
            (is_drained && is_done).then_some(())
        });
        self.site.ok(&["check"]);
        let mut wrong = Vec::new();
        for table in ["orders", "charges", "receipts"] {
            let found = self
                .database
                .query(&format!("select count(*), count(distinct id), max(id) + 1 from {table}"));
            if found != format!("{0}|{0}|{0}", self.orders) {
                wrong.push(format!("{table} has {found} for {} orders", self.orders));
            }
        }
        let jobs =
            self.site.json_lines(&["jobs", "--type", "charge", "--state", "done", "--limit", "100000"]);
        let ids = jobs.iter().filter_map(|job| job["result"].as_str()?.split('"').nth(1)?.parse().ok());
        let mut ids: Vec<u64> = ids.collect();
        ids.sort();
        if !ids.iter().copied().eq(0..self.orders) {
            wrong.push(format!("the {} results are not those of the orders", ids.len()));
        }
        wrong
    }
}

fn lose_replies(proxy: &Proxy, length: Duration) {
    for _ in 0..20 {
        proxy.lose_next_reply();
        wait_until("the reply to be lost", || proxy.has_lost_them());
        sleep(length / 40);
    }
}

fn holds_through_every_fault(engine: Engine) {
    let _turn = take_turn();
    let (mut shop, mut random) = (Shop::open(engine), ChaCha8Rng::seed_from_u64(setting("FAULT_SEED", 1)));
    let mut plan = FAULTS.repeat(setting("FAULT_ROUNDS", 1) as usize);
    plan.shuffle(&mut random);
    for &fault in &plan {
        shop.inject(fault, random.random_range(0..2), LEASE.mul_f64(random.random_range(0.2..1.5)));
    }
    assert_eq!(shop.audit(), [""; 0]);
    println!(
        "{engine:?}: {} faults, and {} orders with one charge and one receipt each",
        plan.len(),
        shop.orders
    );
}

fn fails_without_the_marker_row(engine: Engine) {
    let _turn = take_turn();
    let mut shop = Shop::open(engine);
    shop.database.query(match engine {
        Engine::Postgres => "create rule forget as on insert to jobcell_transactions do instead nothing",
        Engine::MariaDb => {
            "create trigger forget before insert on jobcell_transactions for each row set new.job_id = uuid()"
        }
    });
    for _ in 0..2 {
        shop.inject(CrashBeforeAcknowledging, 0, LEASE);
    }
    let wrong = shop.audit();
    println!("{engine:?} without the marker row: {wrong:?}");
    assert!(wrong.iter().any(|it| it.starts_with("charges has")));
}

#[test]
fn postgres_has_each_effect_once() {
    holds_through_every_fault(Engine::Postgres);
}

#[test]
fn mariadb_has_each_effect_once() {
    holds_through_every_fault(Engine::MariaDb);
}

#[test]
fn the_suite_fails_on_postgres_without_the_marker_row() {
    fails_without_the_marker_row(Engine::Postgres);
}

#[test]
fn the_suite_fails_on_mariadb_without_the_marker_row() {
    fails_without_the_marker_row(Engine::MariaDb);
}
