//! Drupal's four layouts. Drupal's side is played by the commands that `tests/captures/` recorded.

use jobcell_test_support::{Signal, php, wait_until};
use serde_json::json;

use crate::site::{Site, assert_contains, causes};

/// A site with the queue `work` in one layout.
struct Drupal {
    site: Site,
    layout: &'static str,
    stem: &'static str,
}

fn each_layout(settings: &str, test: impl Fn(&Drupal, &Site) + Sync) {
    let layouts = [
        ("8", "drupal:queue:work:"),
        ("7.x-2", ":queue:work:"),
        ("7.x-3", "queuework:"),
        ("documented", "queue:work:"),
    ];
    std::thread::scope(|scope| {
        for (layout, stem) in layouts {
            let run = || {
                let drupal = Drupal::new(layout, stem, settings);
                test(&drupal, &drupal.site);
            };
            std::thread::Builder::new().name(layout.into()).spawn_scoped(scope, run).unwrap();
        }
    });
}

impl Drupal {
    fn new(layout: &'static str, stem: &'static str, settings: &str) -> Self {
        let site = Site::new();
        site.configure(&format!(
            "[[drupal]]\nlayout = '{layout}'\nqueues = ['work']\npoll = '20ms'\n{settings}"
        ));
        Self { site, layout, stem }
    }

    /// By its name in Drupal 7.
    fn key(&self, name: &str) -> String {
        let renamed = [("queued", "avail"), ("data", "items")]
            .into_iter()
            .find(|(old, _)| *old == name && self.layout == "8");
        format!("{}{}", self.stem, renamed.map_or(name, |(_, new)| new))
    }

    fn list(&self, name: &str) -> Vec<u32> {
        self.site.redis().query(&["LRANGE", &self.key(name), "0", "-1"])
    }

    fn keys(&self) -> Vec<String> {
        self.site.redis().keys(&format!("{}*", self.stem))
    }

    fn create(&self, json: &str) -> String {
        self.site.ok(&["drupal", "create-item", "work", json]).trim().to_owned()
    }

    /// The seconds left of an item's lease.
    fn lease(&self, number: &str) -> Option<i64> {
        let redis = self.site.redis();
        if self.layout == "8" {
            return Some(redis.query(&["TTL", &self.key(&format!("lease:{number}"))]))
                .filter(|&ttl| ttl >= 0);
        }
        redis
            .query::<Option<i64>>(&["HGET", &self.key("leave"), number])
            .map(|end| end - jiff::Timestamp::now().as_second())
    }

    fn set_lease(&self, number: &str, seconds: i64) {
        let (key, end) = (self.key(&format!("lease:{number}")), jiff::Timestamp::now().as_second() + seconds);
        match self.layout {
            "8" if seconds <= 0 => self.site.redis().run(&["DEL", &key]),
            "8" => self.site.redis().run(&["SETEX", &key, &seconds.to_string(), "1"]),
            _ => self.site.redis().run(&["HSET", &self.key("leave"), number, &end.to_string()]),
        }
    }

    fn claim_as_php(&self) -> String {
        self.site.redis().query(&["RPOPLPUSH", &self.key("queued"), &self.key("claimed")])
    }
}

#[test]
fn the_whole_queue_interface_works_from_the_command_line() {
    each_layout("", |drupal, site| {
        let run = |arguments: &[&str]| site.ok(&[&["drupal"], arguments].concat());
        assert_contains(&run(&["create-queue", "work"]), &["has 0 items"]);
        let (first, second) = (drupal.create(r#"{"n": 1}"#), drupal.create("2"));
        assert_eq!(run(&["claim-item", "work", "--lease", "1h"]), format!("{first}\n{{\"n\":1}}\n"));
        assert!(drupal.lease("1") > Some(3500));
        assert_eq!(
            (run(&["count", "work"]).as_str(), drupal.list("queued"), drupal.list("claimed")),
            ("2\n", vec![2], vec![1])
        );

        assert_contains(&site.refused(&["drupal", "release-item", &second]), &["no claimed item"]);
        run(&["release-item", &first]);
        assert_eq!((drupal.list("queued"), drupal.lease("1")), (vec![1, 2], None));
        run(&["delete-item", &second]);
        assert_eq!(site.json(&["drupal", "claim-item", "work"])["id"], *first);
        assert_eq!(run(&["claim-item", "work"]), "");
        site.ok(&["check"]);

        assert_eq!(run(&["delete-queue", "work"]), "deleted 1 item\n");
        let next = drupal.create("3");
        assert_eq!(drupal.list("queued"), [if drupal.layout == "documented" { 1 } else { 3 }]);
        assert_ne!(next, first);
        assert_contains(&site.refused(&["drupal", "delete-item", &first]), &["there is no item"]);
    });
}

#[test]
fn real_php_reads_an_item_and_finds_no_object_in_its_data() {
    each_layout("", |drupal, site| {
        drupal.create(r#"{"$class": "Evil", "text": "\";O:4:\"Evil\":0:{}", "list": [1, {"a": null}]}"#);
        let blob: String = site.redis().query(&["HGET", &drupal.key("data"), "1"]);
        let program = "$item = unserialize(fgets(STDIN)); $objects = 0;
            array_walk_recursive($item->data, function ($value) use (&$objects) { $objects += is_object($value); });
            echo json_encode([get_class($item), $item->qid, $item->item_id ?? 0, abs(time() - $item->timestamp) < 60, $objects, $item->data]);";
        let data = json!({"$class": "Evil", "text": "\";O:4:\"Evil\":0:{}", "list": [1, {"a": null}]});
        let read: serde_json::Value = serde_json::from_str(&php(program, &blob)).unwrap();
        assert_eq!(read, json!(["stdClass", 1, u8::from(drupal.layout == "8"), true, 0, data]));
    });
}

#[test]
fn an_item_awaiting_a_retry_stays_claimed_and_leased_for_the_delay() {
    each_layout("", |drupal, site| {
        site.deploy_puppet("work", &["--max-attempts", "2", "--backoff", "10ms"]);
        let ids = [r#""retry-after 3600000""#, r#""panic-until 2""#, r#""panic always""#]
            .map(|data| drupal.create(data));
        let _daemon = site.serve(&[]);
        site.wait_for_state(&ids[0], "delayed");
        assert_eq!(causes(&site.wait_for_state(&ids[1], "done")), ["trap"]);
        assert_eq!(causes(&site.wait_for_state(&ids[2], "abandoned")), ["trap", "trap"]);

        assert_eq!((drupal.list("queued"), drupal.list("claimed")), (vec![], vec![1]));
        assert!(drupal.lease("1") > Some(3500));
        assert_eq!(
            ["delayed", "claimed", "abandoned", "done"].map(|state| site.count("work", state)),
            [1, 0, 1, 1]
        );
        site.ok(&["check"]);

        assert_eq!(site.ok(&["retry", "--type", "work"]), "retried 1 job\n");
        assert_eq!(causes(&site.wait_for_state(&ids[2], "abandoned")), ["trap"; 4]);
        site.deploy_puppet("work", &["--keep-abandoned-for", "0s"]);
        wait_until("the item to be pruned", || {
            !site.redis().query::<bool>(&["HEXISTS", &drupal.key("data"), "3"])
        });
    });
}

#[test]
fn only_the_documented_layout_resets_its_counter_and_no_id_comes_twice() {
    each_layout("", |drupal, site| {
        site.deploy_puppet("work", &[]);
        let _daemon = site.serve(&[]);
        let source = format!("drupal-{}", drupal.layout);
        let jobs =
            ["1", "2", "3"].map(|data| site.json(&["enqueue", "work", data, "--source", &source, "--wait"]));
        for (job, number) in jobs.iter().zip(1..) {
            let expected = if drupal.layout == "documented" { 1 } else { number };
            assert!(job["id"].as_str().unwrap().starts_with(&format!("{source}:work.{expected}-")), "{job}");
            assert_eq!(site.job(job["id"].as_str().unwrap())["result"], number.to_string());
        }
        assert_eq!(drupal.keys().len(), usize::from(drupal.layout != "documented"));
    });
}

#[test]
fn leases_are_renewed_and_a_killed_daemon_s_items_come_back() {
    each_layout("", |drupal, site| {
        site.deploy_puppet("work", &["--timeout", "1h"]);
        let (long, stuck) = (drupal.create(r#""sleep 4500""#), drupal.create(r#""sleep-once 3000000""#));
        let mut daemon = site.serve(&["--lease", "2s"]);
        assert_eq!(site.wait_for_state(&long, "done")["attempts"], 1);
        assert!(drupal.lease("2").is_some());
        daemon.process.kill();
        site.ok(&["serve", "--until-idle"]);
        assert_eq!(causes(&site.job(&stuck)), ["lease-expired"]);
        assert_eq!(site.count("work", "done"), 2);
    });
}

#[test]
fn an_item_that_another_consumer_has_taken_over_is_not_ours_to_settle() {
    each_layout("", |drupal, site| {
        site.deploy_puppet("work", &[]);
        let id = drupal.create(r#""sleep 2000""#);
        let frozen = site.serve(&[]);
        site.wait_for_state(&id, "claimed");
        frozen.process.signal(Signal::STOP);
        drupal.set_lease("1", 5000);
        frozen.process.signal(Signal::CONT);
        frozen.wait_for_log("settled too late");
        assert_eq!((drupal.list("claimed"), site.count("work", "done")), (vec![1], 0));
    });
}

#[test]
fn php_s_claims_are_left_alone_until_their_leases_end() {
    each_layout("", |drupal, site| {
        site.deploy_puppet("work", &[]);
        let ids = ["1", "2", "3"].map(|data| drupal.create(data));
        let (leased, unleased) = (drupal.claim_as_php(), drupal.claim_as_php());
        drupal.set_lease(&leased, 3600);
        let mut daemon = site.start(&["serve", "--until-idle"]);
        site.wait_for_state(&ids[2], "done");
        assert_eq!(site.job(&ids[0])["state"], "claimed");

        drupal.set_lease(&leased, -1);
        daemon.finish().ok();
        assert_eq!(site.job(&ids[0])["state"], "done");
        // Drupal 7 leases nothing, so its claim may be a worker's that is still busy.
        let expected: Vec<u32> = if drupal.layout == "8" { vec![] } else { vec![unleased.parse().unwrap()] };
        assert_eq!(drupal.list("claimed"), expected);
    });
}

#[test]
fn what_php_s_races_leave_behind_is_found_and_blocks_nothing() {
    each_layout("", |drupal, site| {
        site.deploy_puppet("work", &[]);
        let (twice, unreadable) = (drupal.create(r#""sleep 300""#), drupal.create("2"));
        site.redis().run(&["HSET", &drupal.key("data"), "2", "garbage"]);
        site.redis().run(&["LPUSH", &drupal.key("queued"), "1", "77", "seq"]);
        let findings = String::from_utf8(site.run(&["check"]).stdout).unwrap();
        assert_contains(&findings, &["item 1 is listed twice", "item 77 is unclaimed but has no data"]);

        site.ok(&["serve", "--until-idle"]);
        assert_eq!((site.count("work", "done"), &site.job(&twice)["attempts"]), (1, &json!(1)));
        let abandoned = site.json(&["jobs", "--type", "work", "--state", "abandoned"]);
        assert_eq!(causes(&abandoned), ["unreadable"]);
        assert_ne!(abandoned["id"], *unreadable, "its timestamp went with its blob");
        site.ok(&["check"]);

        site.redis().run(&["HSET", &drupal.key("data"), "78", "N;"]);
        assert_contains(
            &String::from_utf8(site.run(&["check"]).stdout).unwrap(),
            &["1 items are in no list"],
        );
    });
}

#[test]
fn an_item_that_drupal_7_releases_and_claims_again_gets_its_whole_time_again() {
    let drupal = Drupal::new("7.x-3", "queuework:", "claim_ttl = '1h'");
    let _daemon = drupal.site.serve(&[]);
    let is_timed = || !drupal.site.redis().keys("*h-unleased").is_empty();
    drupal.create("1");
    drupal.claim_as_php();
    wait_until("the claim to be noticed", is_timed);
    drupal.site.redis().run(&["RPOPLPUSH", &drupal.key("claimed"), &drupal.key("queued")]);
    wait_until("the claim to be forgotten", || !is_timed());
}

#[test]
fn our_records_of_an_item_go_when_php_finishes_it() {
    let drupal = Drupal::new("8", "site2:work:", "prefix = 'site2:'");
    let site = &drupal.site;
    site.deploy_puppet("work", &[]);
    let _daemon = site.serve(&[]);
    site.wait_for_state(&drupal.create(r#""retry-after 3600000""#), "delayed");
    site.redis().run(&["LREM", &drupal.key("claimed"), "-1", "1"]);
    site.wait_for_state(&drupal.create(r#""abandon it""#), "abandoned");
    site.redis().run(&["DEL", &drupal.key("data")]);
    wait_until("the records to go", || {
        ["failures", "attempts", "owners"]
            .iter()
            .all(|name| site.redis().keys(&format!("*h-{name}")).is_empty())
    });
    assert_eq!(site.count("work", "delayed") + site.count("work", "abandoned"), 0);
}

#[test]
fn what_drupal_cannot_carry_and_mistakes_in_its_config_are_refused_by_name() {
    let Drupal { site, .. } = Drupal::new("8", "", "");
    let enqueue = |flags: &[&str]| {
        site.run(&[&["enqueue", "work", "1", "--source", "drupal-8", "--json"], flags].concat())
    };
    for (flags, feature) in [
        (["--delay", "1s"], "a delay"),
        (["--dedup", "k"], "de-duplication"),
        (["--root", "r"], "a root"),
        (["--priority", "high"], "a priority"),
        (["--order-key", "k"], "an order key"),
        (["--expires-in", "1h"], "a deadline"),
        (["--follow-up", "next"], "a follow-up"),
    ] {
        assert_contains(&enqueue(&flags).refused(), &[&format!("Drupal's queues cannot carry {feature}")]);
    }
    let once = enqueue(&["--idempotency-key", "k"]).ok();
    assert_eq!(enqueue(&["--idempotency-key", "k"]).ok(), once.replace("false", "true"));
    assert_contains(
        &site.refused(&["enqueue", "other", "1", "--source", "drupal-8"]),
        &["has no queue `other`"],
    );

    let table = "[[drupal]]\nlayout = '8'\nqueues = ['a']\n";
    for (config, expected) in [
        (table.replace("'8'", "'9'"), "line 2: \"9\" is not a valid Drupal layout"),
        (table.replace("queues", "queue"), "line 3: unknown field `queue`"),
        (table.replace("'a'", ""), "name at least one"),
        (table.repeat(2), "two have it"),
        ("[[mediawiki]]\ndomain = 'a-b-c-d'".into(), "not a valid wiki domain"),
    ] {
        site.configure(&config);
        assert_contains(&site.refused(&["status"]), &[expected]);
    }
}
