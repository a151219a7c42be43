//! A shortcut must leave Redis as the whole script does, and step aside wherever it could not.

use std::collections::BTreeMap;

use futures_util::{FutureExt, future::LocalBoxFuture};
use jobcell_queue::{
    ClaimRequest, Client, Error, NewJob, Priority, Queue, Revision, Settlement, Tenant, TenantSettings, Usage,
};
use jobcell_test_support::{Redis, smallest_acl};

use crate::fixture::{
    COPY_DATABASE, DAMAGE_FIELDS, DAY, Fixture, MAKE_STREAM, MINUTE, PARTITION, handler, key, local, trap,
    work,
};

/// The queue `default/work` with a handler and two plain jobs, which the user `php` works.
struct World {
    fixture: Fixture,
    tenant: Tenant,
    /// As a daemon knows it.
    revision: Revision,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Operation {
    Enqueue,
    Claim,
}

use Operation::{Claim, Enqueue};

type Change = for<'a> fn(&'a mut World) -> LocalBoxFuture<'a, ()>;

macro_rules! situations {
    ($($name:literal $shortcuts:expr => |$world:tt| $body:expr,)*) => {
        [$(($name, &$shortcuts as &[Operation], (|$world| async move { _ = $body }.boxed_local()) as Change),)*]
    };
}

/// Each with the operations that take their shortcut in it.
fn situations() -> [(&'static str, &'static [Operation], Change); 26] {
    situations! {
        "two jobs" ([Enqueue, Claim]) => |_| (),
        "no jobs" ([Enqueue]) => |it| it.finish_all().await,
        "a new queue" ([]) => |it| it.queue().delete().await.unwrap(),
        "no handler" ([Enqueue]) => |it| it.tenant.undeploy(&work()).await.unwrap(),
        "a handler for all tenants" ([Enqueue]) => |it| it.share_handler().await,
        "a claimed job" ([Enqueue, Claim]) => |it| it.fixture.claim(1).await,
        "a delayed job" ([Enqueue, Claim]) => |it| it.fixture.enqueue(job().delay(DAY)).await,
        "an abandoned job" ([Enqueue, Claim]) => |it| it.fixture.work(Settlement::Abandon(trap())).await,
        "more jobs than are asked for" ([Enqueue]) => |it| it.queue().enqueue_many(vec![job(); 9]).await.unwrap(),
        "a large job" ([Enqueue]) => |it| it.fixture.enqueue(NewJob::new("x".repeat(99_000))).await,
        "a priority" ([Enqueue]) => |it| it.fixture.enqueue(job().priority(Priority::High)).await,
        "a key against duplicates" ([Enqueue]) => |it| it.fixture.enqueue(job().dedup("key")).await,
        "an awaited job" ([Enqueue]) => |it| it.fixture.enqueue(job().awaited()).await,
        "a job that has run" ([Enqueue]) => |it| it.redis().run(&["HSET", &key("h-attempts"), &it.next_id(), "1"]),
        "a job without data" ([Enqueue]) => |it| it.lose_data().await,
        "a pause" ([Enqueue]) => |it| it.tenant.pause(Some(&work())).await.unwrap(),
        "a paused tenant" ([Enqueue]) => |it| it.tenant.pause(None).await.unwrap(),
        "config that has changed" ([Enqueue]) => |it| it.tenant.set_config(&work(), "a", Some("b")).await.unwrap(),
        "config and a canary" ([Enqueue, Claim]) => |it| it.add_config_and_canary().await,
        "room in the quotas" ([Enqueue, Claim]) => |it| it.limit(|it| (it.max_queued, it.max_stored_bytes) = (Some(3), Some(99_000))).await,
        "no room for a job" ([Claim]) => |it| it.limit(|it| it.max_queued = Some(2)).await,
        "no room for its bytes" ([Claim]) => |it| it.limit(|it| it.max_stored_bytes = Some(1)).await,
        "no CPU time left" ([Enqueue]) => |it| it.use_up_cpu().await,
        "a damaged tenant" ([]) => |it| it.redis().run(&["HSET", &format!("{PARTITION}h-tenants"), "default", r#"{"max_queued":false}"#]),
        "a round total" ([Enqueue, Claim]) => |it| it.redis().run(&["HSET", &key("h-state"), "stored_bytes", "99999971"]),
        "a call that has been seen" ([Claim]) => |it| it.advance_receipts(),
    }
}

fn job() -> NewJob {
    NewJob::new("payload")
}

impl World {
    async fn new() -> Self {
        let mut fixture = Fixture::new().await;
        fixture.client = Client::connect(&fixture.redis.url_for("php")).await.unwrap();
        fixture.queue = fixture.client.queue("work").unwrap();
        let tenant = fixture.client.tenant("default").unwrap();
        tenant.deploy(&work(), &handler(1), b"component").await.unwrap();
        fixture.queue.enqueue_many([NewJob::new("first"), NewJob::new("second")]).await.unwrap();
        // Until then, the deploy has made it due.
        fixture.queue.housekeep().await.unwrap();
        let revision = tenant.deployment(&work()).await.unwrap().unwrap().revision;
        Self { fixture, tenant, revision }
    }

    fn redis(&self) -> &Redis {
        &self.fixture.redis
    }

    fn queue(&self) -> &Queue {
        &self.fixture.queue
    }

    fn next_id(&self) -> String {
        self.redis().query(&["LINDEX", &key("l-unclaimed"), "-1"])
    }

    async fn load_handler(&mut self) {
        self.revision = self.tenant.deployment(&work()).await.unwrap().unwrap().revision;
    }

    async fn finish_all(&self) {
        for _ in 0..2 {
            self.fixture.work(Settlement::Acknowledge("".into())).await;
        }
    }

    async fn lose_data(&self) {
        self.redis().run(&["HDEL", &key("h-data"), &self.next_id()]);
        // It counts the jobs again.
        self.queue().housekeep().await.unwrap();
    }

    async fn share_handler(&mut self) {
        self.fixture.client.all_tenants().deploy(&work(), &handler(2), b"component").await.unwrap();
        self.tenant.undeploy(&work()).await.unwrap();
        self.load_handler().await;
    }

    async fn add_config_and_canary(&mut self) {
        self.tenant.set_config(&work(), "colour", Some("red")).await.unwrap();
        self.tenant.deploy_canary(&work(), &handler(2), b"component", 10, DAY).await.unwrap();
        self.load_handler().await;
    }

    async fn limit(&mut self, change: fn(&mut TenantSettings)) {
        let change = |settings: &mut TenantSettings| {
            change(settings);
            Ok::<_, Error>(())
        };
        self.tenant.change(change).await.unwrap();
        self.load_handler().await;
    }

    async fn use_up_cpu(&mut self) {
        self.limit(|it| (it.max_cpu_ms, it.cpu_period_ms) = (Some(1), 1 << 34)).await;
        let mut usage = Usage::default();
        usage.cpu_us = 5000;
        self.tenant.charge(&[(work(), usage)]).await.unwrap();
    }

    fn advance_receipts(&self) {
        for receipt in self.redis().keys("*receipt*") {
            self.redis().run(&["SET", &receipt, r#"{"call":1000000,"reply":[1,{}]}"#, "KEEPTTL"]);
        }
    }

    fn copy_database(&self, from: &str, to: &str) {
        self.redis().run(&["EVAL", COPY_DATABASE, "0", from, to]);
    }

    /// Returns the reply, and the new id or token. `is_whole` keeps it from its shortcut, in a way that leaves no trace.
    async fn run(&self, operation: Operation, is_whole: bool) -> Result<(String, String), Error> {
        if operation == Enqueue {
            let queues = format!("{PARTITION}s-queues");
            let was_listed = is_whole && self.redis().query(&["SREM", &queues, "default:work"]);
            let enqueued = self.queue().enqueue(NewJob::new("a longer payload")).await;
            if was_listed {
                self.redis().run(&["SADD", &queues, "default:work"]);
            }
            return enqueued.map(|it| (format!("{it:?}"), local(&it.id).into()));
        }
        let mut policy = self.fixture.policy.clone();
        policy.concurrency = is_whole.then_some(1000);
        let request = ClaimRequest::new(5, MINUTE).for_handler(self.revision.clone());
        let exchanged = self.queue().exchange(&[], &request, &policy).await?;
        let claims = Vec::from_iter(
            exchanged
                .claims
                .iter()
                .map(|it| (&it.id, &it.payload, it.attempt, it.enqueued_at, it.waited() < MINUTE)),
        );
        let reply = (claims, exchanged.ready, exchanged.handler_changed, exchanged.held_back_for);
        let token: Vec<String> = self.redis().query(&["ZRANGE", &key("z-leases"), "-1", "-1"]);
        Ok((format!("{reply:?}"), token.first().cloned().unwrap_or_else(|| "no token".into())))
    }

    /// The reply, the number of hints, and all that Redis then holds, without what differs from call to call.
    async fn outcome(&self, operation: Operation, is_whole: bool) -> BTreeMap<String, Vec<String>> {
        self.copy_database("1", "0");
        let hints = self.redis().calls("publish");
        let ran = self.run(operation, is_whole).await;
        let (reply, new_name) = ran.unwrap_or_else(|error| (error.to_string(), "no name".into()));
        let neutral = |text: &String| with_times_in_half_minutes(&text.replace(&new_name, "new"));
        let hints = (self.redis().calls("publish") - hints).to_string();
        let mut outcome = BTreeMap::from([("reply".into(), vec![neutral(&reply), hints])]);
        for key in self.redis().keys("*") {
            let read = |words: &[&str]| {
                let reply: Vec<bytes::Bytes> = self.redis().query(&[&[words[0], &key], &words[1..]].concat());
                Vec::from_iter(reply.iter().map(|bytes| String::from_utf8_lossy(bytes).into_owned()))
            };
            let pairs = |words| Vec::from_iter(read(words).chunks(2).map(|pair| pair.join(" ")));
            let kind: String = self.redis().query(&["TYPE", &key]);
            let entries = match &*kind {
                "hash" => pairs(&["HGETALL"]),
                "zset" => pairs(&["ZRANGE", "0", "-1", "WITHSCORES"]),
                "set" => read(&["SMEMBERS"]),
                "list" => vec![read(&["LRANGE", "0", "-1"]).join(" ")],
                _ => {
                    let value: serde_json::Value = serde_json::from_str(&read(&["GET"])[0]).unwrap();
                    let minutes = (self.redis().query::<i64>(&["TTL", &key]) + 30) / 60;
                    vec![format!("{} for {minutes} minutes", value.get("reply").unwrap_or(&value))]
                }
            };
            let mut entries = Vec::from_iter(entries.iter().map(neutral));
            entries.sort();
            outcome.insert(key, entries);
        }
        outcome
    }

    /// Only the whole scripts check this many keys.
    async fn takes_shortcut(&self, operation: Operation) -> bool {
        self.copy_database("1", "0");
        let before = self.redis().calls("hlen");
        self.run(operation, false).await.is_ok() && self.redis().calls("hlen") < before + 5
    }

    /// After `fault`, the operation must work or write nothing. Returns whether it has worked.
    async fn works_after(&self, operation: Operation, fault: &[&str]) -> bool {
        self.copy_database("1", "0");
        self.redis().run(fault);
        let writes = || self.redis().info("rdb_changes_since_last_save");
        let before = writes();
        let Err(error) = self.run(operation, false).await else { return true };
        assert!(!matches!(error, Error::ScriptFailed { .. }), "{operation:?} after {fault:?}: {error}");
        assert_eq!(writes(), before, "{operation:?} after {fault:?}: {error}");
        false
    }
}

/// Rounds each time of 13 digits to its distance from now.
fn with_times_in_half_minutes(text: &str) -> String {
    // A period's start stands still, so its distance would change between two calls.
    if text.starts_with("cpu_period ") {
        return text.into();
    }
    let now = jiff::Timestamp::now().as_millisecond();
    let parts = text.as_bytes().chunk_by(|one, next| one.is_ascii_digit() == next.is_ascii_digit());
    let rounded = parts.map(String::from_utf8_lossy).map(|part| match part.parse::<i64>() {
        Ok(time) if part.len() == 13 => format!("now{:+}", (time - now + 25_000).div_euclid(30_000)),
        _ => part.into(),
    });
    rounded.collect()
}

#[tokio::test]
async fn a_shortcut_does_what_the_whole_script_does() {
    for (name, shortcuts, change) in situations() {
        let mut world = World::new().await;
        change(&mut world).await;
        world.copy_database("0", "1");
        for operation in [Enqueue, Claim] {
            assert_eq!(
                world.takes_shortcut(operation).await,
                shortcuts.contains(&operation),
                "{operation:?}, {name}"
            );
            let whole = world.outcome(operation, true).await;
            assert_eq!(world.outcome(operation, false).await, whole, "{operation:?}, {name}");
        }
    }
}

/// It has every key that the shortcuts write.
async fn world_in_use() -> World {
    let world = World::new().await;
    world.fixture.claim(1).await;
    world.copy_database("0", "1");
    assert!(world.takes_shortcut(Enqueue).await && world.takes_shortcut(Claim).await);
    world
}

#[tokio::test]
async fn a_wrong_type_or_a_damaged_value_stops_no_shortcut_halfway() {
    let world = world_in_use().await;
    let keys = world.redis().keys("*");
    for operation in [Enqueue, Claim] {
        let mut refusals = 0;
        for key in &keys {
            refusals += u32::from(!world.works_after(operation, &["EVAL", MAKE_STREAM, "1", key]).await);
            for value in ["{not json", "1e999", "007", "-1", ""].into_iter().filter(|_| key.contains(":h-")) {
                world.works_after(operation, &["EVAL", DAMAGE_FIELDS, "1", key, value]).await;
            }
        }
        assert!(refusals > 5, "{operation:?}: {refusals}");
    }
}

#[tokio::test]
async fn a_denied_command_stops_no_shortcut_halfway() {
    let world = world_in_use().await;
    for operation in [Enqueue, Claim] {
        let mut refusals = 0;
        for rule in smallest_acl().iter().filter(|rule| rule.starts_with('+')) {
            let deny = ["ACL", "SETUSER", "php", &rule.replace('+', "-")];
            refusals += u32::from(!world.works_after(operation, &deny).await);
            world.redis().run(&["ACL", "SETUSER", "php", rule]);
        }
        assert!(refusals > 5, "{operation:?}: {refusals}");
    }
}
