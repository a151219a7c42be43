//! Makes each command that can fail do so, in each script that writes. A script must do all of its work or none.

use std::{collections::BTreeSet, fs, path::Path, time::Duration};

use futures_util::{FutureExt, future::LocalBoxFuture};
use jobcell_queue::{
    BatchId, Claim, ClaimRequest, Client, ClientOptions, Daemon, Digest, DrupalLayout, DrupalOptions,
    Effects, Error, FollowUp, Handler, JobId, LogEntry, MediaWikiOptions, NewJob, Policy, Priority, Progress,
    Queue, Root, Schedule, Scope, Selection, Settlement, State, Tenant, Usage, Write,
    details::{JobFile, Signal},
    internal::{Checkpoint, FileKind, NewFile, RunState, RunVersion, Runtime, StepEffects, Wait, WaitKind},
};
use jobcell_test_support::{Redis, repository, smallest_acl};

use crate::fixture::{
    COPY_DATABASE, DAMAGE_FIELDS, DAY, MAKE_STREAM, MINUTE, PARTITION, handler, trap, upload, work,
};

const NO_LEASE: Duration = Duration::ZERO;

/// A tenant that has something of everything.
struct World {
    _redis: Redis,
    admin: std::cell::RefCell<redis::Connection>,
    client: Client,
    tenant: Tenant,
    policy: Policy,
    batch: BatchId,
    token: String,
    file: JobFile,
    unused_file: JobFile,
    /// jobcell's own, a wiki's and Drupal's.
    queues: Vec<Stocked>,
}

struct Stocked {
    queue: Queue,
    claims: Vec<Claim>,
    abandoned: JobId,
    ready: JobId,
    delayed: JobId,
}

type Run = for<'a> fn(&'a World, &'a Stocked) -> LocalBoxFuture<'a, Result<(), Error>>;

macro_rules! operations {
    ($($script:literal => |$world:tt, $stocked:tt| $body:expr,)*) => {
        [$(($script, (|$world, $stocked| async move { $body.map(drop) }.boxed_local()) as Run),)*]
    };
}

fn version(number: u32) -> RunVersion {
    RunVersion::new(number, &Digest::of(b"component"))
}

fn checkpoint() -> Option<Checkpoint> {
    Some(Checkpoint { number: 1, version: version(1), lines: "\n".into() })
}

fn handler_with_files() -> Handler {
    let mut handler = handler(1);
    handler.allow_files = true;
    handler
}

/// For the queue of each layout.
fn of_queues() -> [(&'static str, Run); 8] {
    operations! {
        "enqueue" => |world, it| it.queue.enqueue_many(world.jobs(&it.queue, "new")).await.map_err(|stop| stop.error),
        "exchange" => |world, it| it.queue.exchange(&settle_all(it, &world.file), &ClaimRequest::new(20, MINUTE), &world.policy).await,
        "housekeep" => |_, it| it.queue.housekeep().await,
        "renew" => |_, it| it.queue.renew(&[it.claims[0].token], DAY).await,
        "heartbeat" => |_, it| it.queue.heartbeat(&[it.claims[0].report(Progress::new(1, ""))]).await,
        "retry" => |_, it| it.queue.retry(&it.abandoned).await,
        "bulk" => |_, it| it.queue.retry_all().await,
        "delete" => |_, it| it.queue.delete().await,
    }
}

fn of_tenants() -> [(&'static str, Run); 34] {
    operations! {
        "add_token" => |world, _| world.tenant.create_token(&[Scope::Read]).await,
        "audit" => |world, _| world.tenant.audit(None, "test", "").await,
        "batch" => |world, _| world.tenant.seal_batch(&world.batch).await,
        "bulk" => |_, it| it.queue.purge_selected(&in_state(State::Ready)).await,
        "canary" => |world, _| world.tenant.judge_canary(&work(), 2, 1, 0).await,
        "cancel" => |_, it| it.queue.cancel(&it.ready).await,
        "change_state" => |world, _| world.tenant.set_state("count", "5".into(), Some(DAY)).await,
        "housekeep_tenant" => |world, _| world.tenant.housekeep().await,
        "index_state" => |world, _| world.tenant.list_state("", None, 10).await,
        "pause_schedule" => |world, _| world.tenant.pause_schedule("often").await,
        "signal" => |_, it| it.queue.signal(&it.ready, &Signal::new("go", "").idempotency_key("key")).await,
        "migrate" => |_, it| it.queue.migrate(&it.abandoned, &RunState { version: None, saves: 1 }, &version(2), b"\n").await,
        "promote" => |_, it| it.queue.promote(&it.delayed).await,
        "put_secrets" => |world, _| world.tenant.set_tenant_secrets(&[("name".into(), "value".into())].into()).await,
        "replace_fields" => |world, _| world.client.authenticate(&world.token).await,
        "charge" => |world, _| world.tenant.charge(&[(work(), Usage::default())]).await,
        "add_runtime" => |world, _| world.add_runtime().await,
        "collect_files" => |world, _| world.collect_files().await,
        "move_components" => |world, _| world.tenant.drop_moved_components(&work()).await,
        "put_connection" => |world, _| world.tenant.remove_connection("shop").await,
        "put_files" => |world, _| world.tenant.reserve_files(FileKind::File, &[NewFile::new(1)], DAY).await,
        "put_piece" => |world, _| world.tenant.store_component(&Digest::of(b"other"), "other".into()).await,
        "require_format" => |world, _| world.tenant.deploy(&work(), &handler_with_files(), b"component").await,
        "deploy" => |world, _| world.tenant.deploy(&work(), &handler(3), b"component").await,
        "log" => |world, _| world.tenant.log(&[LogEntry::default()]).await,
        "pause" => |world, _| world.tenant.pause(None).await,
        "presence" => |world, _| world.client.announce(&Daemon::default(), false).await,
        "put_schedule" => |world, _| world.tenant.set_schedule("often", &Schedule::new(work(), "@daily")).await,
        "put_tenant" => |world, _| world.tenant.change(|it| { it.weight = 2; Ok::<_, Error>(()) }).await,
        "set_variable" => |world, _| world.tenant.set_config(&work(), "colour", Some("red")).await,
        "share" => |world, _| world.client.all_tenants().undeploy(&work()).await,
        "switch" => |world, _| world.tenant.switch_to(&work(), &world.tenant.versions(&work()).await?, 1).await,
        "tick" => |world, _| world.tenant.tick("often", jiff::Timestamp::now()).await,
        "undeploy" => |world, _| world.tenant.undeploy(&work()).await,
    }
}

fn of_drupal() -> [(&'static str, Run); 1] {
    operations! {
        "item" => |world, it| world.tenant.drupal_queue(None, "work")?.delete_item(&it.ready).await,
    }
}

fn in_state(state: State) -> Selection {
    let mut selection = Selection::default();
    selection.state = Some(state);
    selection
}

/// One settlement of each kind.
fn settle_all(Stocked { queue, claims, .. }: &Stocked, file: &JobFile) -> Vec<jobcell_queue::Settled> {
    let commit = |read: &'static str| {
        let mut effects = Effects::default();
        effects.reads.push(("read".into(), Some(read.into()).filter(|_| !read.is_empty())));
        effects.writes.push(("count".into(), Write::Add(1)));
        effects
            .children
            .push(("next".parse().unwrap(), NewJob::new("").dedup("child").files(vec![file.clone()])));
        effects.expiries.push(("count".into(), DAY));
        effects.output_files.push(file.clone());
        Settlement::Commit { result: "".into(), effects: effects.into(), retry_delay: Some(MINUTE) }
    };
    let mut settlements = vec![
        Settlement::Acknowledge("result".into()),
        Settlement::Supersede,
        Settlement::Release(trap(), MINUTE),
        Settlement::Abandon(trap()),
        Settlement::Snooze(Duration::ZERO),
        Settlement::GiveBack,
    ];
    if queue.name().source.is_none() {
        let mut effects = Effects::default();
        effects.children.push(("next".parse().unwrap(), NewJob::new("")));
        let awaited = vec![(JobId::generate(&work()), 2)];
        let step = StepEffects { effects: Some(effects), files: Some(vec![file.clone()]), awaited };
        let wait =
            Wait { kind: WaitKind::Others, until: None, received: 0, wake_at: None, failure: Some(trap()) };
        settlements.extend([
            commit(""),
            commit("stale"),
            Settlement::Step(step.into()),
            Settlement::Wait(wait.into()),
        ]);
    }
    let settle = |(claim, settlement): (&Claim, _)| {
        let is_run = matches!(settlement, Settlement::Step(_) | Settlement::Wait(_));
        claim
            .clone()
            .settle(settlement)
            .with_recording(Some("{}".into()))
            .with_checkpoint(checkpoint().filter(|_| is_run))
    };
    claims.iter().zip(settlements).map(settle).collect()
}

impl World {
    async fn new() -> Self {
        let redis = Redis::start();
        let mut options = ClientOptions::default();
        options.secret_key = "ab".repeat(32).parse().ok();
        options.mediawiki.push(MediaWikiOptions::new("wiki"));
        options.drupal.push(DrupalOptions::new(DrupalLayout::Drupal8, [work()]));
        let client = Client::connect_with(&redis.url_for("php"), options).await.unwrap();
        let (tenant, mut policy) = (client.tenant("default").unwrap(), Policy::default());
        policy.rate = Some("1000/1h".parse().unwrap());
        policy.key_rate = policy.rate;
        let batch = tenant.create_batch(Some(FollowUp::new("next".parse().unwrap()))).await.unwrap().id;
        tenant
            .change(|it| Ok::<_, Error>((it.max_stored_bytes, it.max_types) = (Some(1 << 30), Some(9))))
            .await
            .unwrap();
        tenant.deploy(&work(), &handler(1), b"component").await.unwrap();
        let mut with_steps = handler(2);
        with_steps.allow_steps = true;
        tenant.deploy_canary(&work(), &with_steps, b"component", 10, DAY).await.unwrap();
        tenant.set_schedule("often", &Schedule::new(work(), "@hourly")).await.unwrap();
        tenant.charge(&[(work(), Usage::default())]).await.unwrap();
        redis.run(&["HSET", &format!("{PARTITION}default:h-ticks"), "often", r#"{"next_ms":1000}"#]);

        let token = tenant.create_token(&[Scope::Read]).await.unwrap();
        tenant.set_state("short-lived", "1".into(), Some(Duration::from_millis(1))).await.unwrap();
        // As release 0.1.0 writes a key.
        redis.run(&["HSET", &format!("{PARTITION}default:h-values"), "unlisted", ""]);

        let file = upload(&tenant, DAY).await;
        let unused_file = upload(&tenant, Duration::ZERO).await;
        let admin = redis.connection().into();
        let mut world = Self {
            _redis: redis,
            admin,
            client,
            tenant,
            policy,
            batch,
            token,
            file,
            unused_file,
            queues: Vec::new(),
        };
        for queue in world.tenant.queues_of_type(&work()) {
            let stocked = world.stock(queue).await;
            world.queues.push(stocked);
        }
        world.copy_database(0, 1);
        world
    }

    /// With every option that the queue can carry.
    fn jobs(&self, queue: &Queue, name: &str) -> Vec<NewJob> {
        let plain = || NewJob::new(format!(r#"{{"{name}": 1}}"#));
        let tied = || plain().batch(self.batch.clone()).follow_up(FollowUp::new("next".parse().unwrap()));
        let jobs = [
            plain(),
            plain().idempotency_key(name).awaited(),
            plain().dedup(name).root(Root::new(name)),
            plain().delay(DAY),
            plain().files(vec![self.file.clone()]),
            plain().debounce("bounce", None).delay(DAY),
            plain().priority(Priority::Low).expires_in(DAY),
            tied().order_key(name),
            tied().order_key(name),
        ];
        jobs.into_iter().filter(|job| queue.validate(job).is_ok()).collect()
    }

    async fn stock(&self, queue: Queue) -> Stocked {
        let claim =
            async |count, lease| queue.claim(&ClaimRequest::new(count, lease), &self.policy).await.unwrap();
        for name in ["a", "b", "c", "d", "e", "f", "g"] {
            queue.enqueue_many(self.jobs(&queue, name)).await.unwrap();
        }
        let ended = claim(2, MINUTE).await;
        let abandoned = ended[0].id.clone();
        let endings = [Settlement::Abandon(trap()), Settlement::Acknowledge("".into())];
        let checkpoint = || checkpoint().filter(|_| queue.name().source.is_none());
        let settle = |(claim, ending): (Claim, _)| claim.settle(ending).with_checkpoint(checkpoint());
        let settled = Vec::from_iter(ended.into_iter().zip(endings).map(settle));
        queue.settle(&settled, &self.policy).await.unwrap();
        let claims = claim(10, DAY).await;
        claim(2, NO_LEASE).await;
        // A queue that PHP shares cannot carry this one.
        let _ = queue.enqueue(NewJob::new("{}").expires_in(Duration::ZERO)).await;
        let ready = queue.enqueue(NewJob::new("{}")).await.unwrap().id;
        let delayed = queue.enqueue(NewJob::new("{}").delay(DAY)).await.map_or(ready.clone(), |it| it.id);
        Stocked { queue, claims, abandoned, ready, delayed }
    }

    async fn add_runtime(&self) -> Result<(), Error> {
        let runtime = Runtime {
            language: "js".into(),
            digest: Digest::of(b"runtime"),
            installed_at: jiff::Timestamp::now(),
        };
        self.client.all_tenants().store_component(&runtime.digest, "runtime".into()).await?;
        self.client.add_runtime(&runtime).await
    }

    async fn collect_files(&self) -> Result<(), Error> {
        self.tenant.collect_files(&[self.unused_file.id.to_string()]).await.map(drop)
    }

    fn query<T: redis::FromRedisValue>(&self, words: &[&str]) -> T {
        redis::cmd(words[0]).arg(&words[1..]).query(&mut self.admin.borrow_mut()).unwrap()
    }

    fn copy_database(&self, from: u8, to: u8) {
        self.query::<()>(&["EVAL", COPY_DATABASE, "0", &from.to_string(), &to.to_string()]);
    }

    fn writes(&self) -> String {
        let info: redis::InfoDict = self.query(&["INFO", "persistence"]);
        info.get("rdb_changes_since_last_save").unwrap()
    }

    /// What the invariants find, and every count.
    async fn summary(&self, queue: &Queue) -> String {
        let mut summary = String::new();
        for queue in [queue, &self.client.queue("next").unwrap()] {
            let mut counts = queue.counts().await.unwrap();
            counts.longest_wait = None;
            summary += &format!("{:?} {counts:?} ", queue.check().await.unwrap());
        }
        let (batch, mut totals) =
            (self.tenant.batch(&self.batch).await.unwrap(), self.tenant.totals().await.unwrap());
        totals.cpu_resets_at = None;
        let count = self.tenant.state("count").await.unwrap();
        format!("{summary} {:?} {totals:?} {count:?}", (batch.total, batch.succeeded, batch.failed))
    }

    /// Runs an operation on a fresh copy, after `fault`. Returns whether it took effect.
    async fn run(&self, (script, run): (&str, Run), stocked: &Stocked, fault: &[&str]) -> bool {
        self.copy_database(1, 0);
        self.query::<()>(fault);
        let before = self.writes();
        let outcome = run(self, stocked).await;
        if let Err(error) = &outcome {
            let name = stocked.queue.name();
            // A script that only reads comes before that one, and does not check its commands.
            let has_only_read = script == "index_state" && self.writes() == before;
            assert!(
                has_only_read || !matches!(error, Error::ScriptFailed { .. }),
                "{script} of {name} after {fault:?}: {error}"
            );
            // It runs once in each partition, and only one has the fault.
            let is_partial = script == "share" && fault[0] != "ACL";
            // Each is one of several calls, and the others leave only what does no harm.
            let is_partial =
                is_partial || ["add_runtime", "index_state", "put_piece", "require_format"].contains(&script);
            // A refusal has its receipt too.
            let is_partial = is_partial || matches!(error, Error::SignalRefused { .. });
            // The script has ended when the library reads the versions.
            let is_partial = is_partial || (script == "canary" && fault.contains(&"-hgetall"));
            assert!(
                is_partial || self.writes() == before,
                "{script} of {name} wrote after {fault:?}: {error}"
            );
        }
        outcome.is_ok()
    }

    fn operations(&self) -> Vec<((&'static str, Run), &Stocked)> {
        let of_each =
            self.queues.iter().flat_map(|stocked| of_queues().map(|operation| (operation, stocked)));
        let of_tenants = of_tenants().map(|operation| (operation, &self.queues[0]));
        of_each.chain(of_tenants).chain(of_drupal().map(|operation| (operation, &self.queues[2]))).collect()
    }

    /// Every key that any operation leaves behind.
    async fn all_keys(&self) -> BTreeSet<String> {
        let mut keys = BTreeSet::new();
        for (operation, stocked) in self.operations() {
            assert!(self.run(operation, stocked, &["PING"]).await, "{}", operation.0);
            keys.extend(self.query::<Vec<String>>(&["KEYS", "*"]));
        }
        keys
    }
}

fn scripts_that_write(folder: &Path) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() && !path.ends_with("lib") {
            names.extend(scripts_that_write(&path));
        } else if fs::read_to_string(&path)
            .is_ok_and(|text| text.contains("/guard')") || text.contains("/receipt')"))
        {
            names.insert(path.file_stem().unwrap().to_string_lossy().into());
        }
    }
    names
}

#[tokio::test]
async fn a_denied_command_stops_a_script_before_it_writes() {
    let world = World::new().await;
    let tried = BTreeSet::from_iter(world.operations().iter().map(|((script, _), _)| script.to_string()));
    assert_eq!(tried, scripts_that_write(&repository().join("lua")));

    // Without these no script starts, and the library sends `scan` and `mget` after a script has ended.
    let not_in_scripts = ["+evalsha", "+script|load", "+scan", "+mget"];
    let rules =
        smallest_acl().into_iter().filter(|rule| rule.starts_with('+') && !not_in_scripts.contains(&&**rule));
    let mut faults = Vec::from_iter(rules.map(|rule| (rule.replace('+', "-"), rule)));
    faults.push(("resetchannels".into(), "allchannels".into()));
    for (operation, stocked) in world.operations() {
        assert!(world.run(operation, stocked, &["PING"]).await);
        let expected = world.summary(&stocked.queue).await;
        assert!(expected.starts_with("[]"), "{expected}");
        for (deny, allow) in &faults {
            let took_effect = world.run(operation, stocked, &["ACL", "SETUSER", "php", deny]).await;
            world.query::<()>(&["ACL", "SETUSER", "php", allow]);
            assert!(took_effect || !["-publish", "resetchannels"].contains(&&**deny), "{}", operation.0);
            if took_effect {
                assert_eq!(world.summary(&stocked.queue).await, expected, "{} with {deny}", operation.0);
            }
        }
    }
}

#[tokio::test]
async fn a_key_of_the_wrong_type_stops_a_script_before_it_writes() {
    let world = World::new().await;
    let keys = world.all_keys().await;
    assert!(keys.len() > 80, "{keys:?}");
    let mut refusals = 0;
    for (operation, stocked) in world.operations() {
        for key in &keys {
            // No key of ours is a stream but the log.
            let fault = if key.ends_with("x-log") {
                vec!["SET", key, ""]
            } else {
                vec!["EVAL", MAKE_STREAM, "1", key]
            };
            refusals += u32::from(!world.run(operation, stocked, &fault).await);
        }
    }
    assert!(refusals > 500, "{refusals}");
}

#[tokio::test]
async fn a_damaged_value_makes_no_script_fail_halfway() {
    let world = World::new().await;
    let wrong_fields = r#"{"order": 7, "turn": {}, "priority": "top", "deadline_ms": "soon", "follow_up": 1, "batch": [],
        "total": "x", "kept": [1], "next_ms": null, "cpu_us": "much", "at_ms": [], "max_stored_bytes": "all"}"#;
    let hashes = world.query::<Vec<String>>(&["KEYS", "*:h-*"]);
    assert!(hashes.len() > 30, "{hashes:?}");
    for (operation, stocked) in world.operations() {
        for key in &hashes {
            for value in ["{not json", "1e999", wrong_fields] {
                world.run(operation, stocked, &["EVAL", DAMAGE_FIELDS, "1", key, value]).await;
            }
        }
    }
}
