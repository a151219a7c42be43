//! Transactional jobs among the load. Each comes from a row of the outbox, and PostgreSQL is their ledger.

use std::{io::Write, process::Stdio};

use jobcell_queue::Client;
use jobcell_test_support::{Database, Engine, Process, wait_until};
use serde_json::json;

use crate::{
    audit::{Report, wait_until_drained},
    producer::{Producer, gap},
    run::RETRYING,
    site::{Site, connections_guest},
};

const TENANT: &str = "acme";

pub(crate) struct Orders {
    database: Database,
    producer: Producer<()>,
}

impl Orders {
    pub(crate) fn deploy(site: &Site) -> Database {
        let database = Database::start(Engine::Postgres);
        // No key hides a repeat.
        database.query("create table charges (id int); alter database shop set synchronous_commit = off");
        site.set_connection("db", &format!("{}?pool_size=4", database.url()), &["--tenant", TENANT]).ok();
        site.ok(&["connection", "outbox", "db", "--tenant", TENANT]);
        let guest = connections_guest();
        let flags = RETRYING.split(' ').skip(1).chain(["--transactional", "db", "--tenant", TENANT]);
        site.ok(&Vec::from_iter(["deploy", &guest, "--type", "charge"].into_iter().chain(flags)));
        database
    }

    pub(crate) fn start(database: Database) -> Self {
        let mut client = database.client();
        let connect = async move || Process::spawn(client.stdin(Stdio::piped()).stdout(Stdio::piped()));
        let producer = Producer::start(connect, async |psql: &mut Process, number| {
            let steps = json!([format!("insert into charges values ({number})"), {"sleep": 50}]);
            let insert = format!(
                "insert into jobcell_outbox (type, payload) values ('charge', '{steps}') returning '';"
            );
            writeln!(psql.0.stdin.as_ref().unwrap(), "{insert}").unwrap();
            std::io::Read::read_exact(psql.0.stdout.as_mut().unwrap(), &mut [0]).unwrap();
            tokio::time::sleep(2 * gap()).await;
        });
        Self { database, producer }
    }

    pub(crate) async fn audit(self, client: &Client, report: &mut Report) {
        let (orders, database) = (self.producer.stop().len() as u64, self.database);
        wait_until("the outbox to be drained", || database.count("select count(*) from jobcell_outbox") == 0);
        let queue = client.tenant(TENANT).unwrap().queue("charge").unwrap();
        wait_until_drained(&queue).await;
        let [charges, charged] =
            ["*", "distinct id"].map(|what| database.count(&format!("select count({what}) from charges")));
        report.expect("the charges", charges, charged);
        let counts = queue.counts().await.unwrap();
        report.expect("the orders that are not done", counts.pending() + counts.abandoned, 0);
        report.count("orders", orders);
        report.count("orders lost", orders - charged);
    }
}
