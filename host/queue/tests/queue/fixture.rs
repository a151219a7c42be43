use std::time::Duration;

use bytesize::ByteSize;
use jobcell_queue::{
    Cause, Claim, ClaimRequest, Client, ClientOptions, Digest, Failure, Handler, Job, JobId, JobType, NewJob,
    Policy, Queue, Settlement, State, Tenant,
    details::JobFile,
    internal::{FileKind, NewFile},
};
use jobcell_test_support::Redis;

pub(crate) const MINUTE: Duration = Duration::from_secs(60);
pub(crate) const DAY: Duration = Duration::from_secs(24 * 3600);

/// Where the tenant `default` has its keys.
pub(crate) const PARTITION: &str = "jobcell:{31dk}:";

/// A script that makes the database `ARGV[2]` a copy of `ARGV[1]`.
pub(crate) const COPY_DATABASE: &str = "redis.call('SELECT', ARGV[2]); redis.call('FLUSHDB'); redis.call('SELECT', ARGV[1]) \
    for _, key in ipairs(redis.call('KEYS', '*')) do redis.call('COPY', key, key, 'DB', ARGV[2]) end";

/// A script that gives its key the wrong type.
pub(crate) const MAKE_STREAM: &str =
    "redis.call('DEL', KEYS[1]); return redis.call('XADD', KEYS[1], '*', 'not', 'ours')";

/// A script that sets every field of its hash to `ARGV[1]`.
pub(crate) const DAMAGE_FIELDS: &str =
    "for _, field in ipairs(redis.call('HKEYS', KEYS[1])) do redis.call('HSET', KEYS[1], field, ARGV[1]) end";

/// The queue `default/work`, on a Redis of its own.
pub(crate) struct Fixture {
    pub(crate) redis: Redis,
    pub(crate) client: Client,
    pub(crate) queue: Queue,
    pub(crate) policy: Policy,
}

pub(crate) fn work() -> JobType {
    "work".parse().unwrap()
}

pub(crate) fn handler(seconds: u64) -> Handler {
    Handler::new(Digest::of(b"component"), Duration::from_secs(seconds), ByteSize::mib(1))
}

pub(crate) fn key(name: &str) -> String {
    format!("{PARTITION}default:work:{name}")
}

pub(crate) fn local(id: &JobId) -> &str {
    id.as_str().strip_prefix("work.").unwrap()
}

pub(crate) fn trap() -> Failure {
    Failure::new(Cause::Trap, "boom")
}

/// Redis's part of an upload, which is kept for `hold` if no job takes it.
pub(crate) async fn upload(tenant: &Tenant, hold: Duration) -> JobFile {
    let mut file = NewFile::new(5000);
    file.sha256 = Some(Digest::of(b""));
    tenant.reserve_files(FileKind::File, &[file.clone()], hold).await.unwrap();
    JobFile::new(file.id.clone(), file.id.as_str().parse().unwrap(), file.size, Digest::of(b""))
}

impl Fixture {
    pub(crate) async fn new() -> Self {
        Self::on(Redis::start(), ClientOptions::default()).await
    }

    pub(crate) async fn on(redis: Redis, options: ClientOptions) -> Self {
        let client = Client::connect_with(&redis.url(), options).await.unwrap();
        Self { queue: client.queue("work").unwrap(), client, redis, policy: Policy::default() }
    }

    pub(crate) async fn enqueue(&self, job: NewJob) -> JobId {
        self.queue.enqueue(job).await.unwrap().id
    }

    pub(crate) async fn claim(&self, count: usize) -> Vec<Claim> {
        self.queue.claim(&ClaimRequest::new(count, MINUTE), &self.policy).await.unwrap()
    }

    /// Claims the next job and settles it.
    pub(crate) async fn work(&self, settlement: Settlement) -> Claim {
        let claim = self.claim(1).await.pop().expect("a job is ready");
        assert_eq!(self.queue.settle(&[claim.clone().settle(settlement)], &self.policy).await.unwrap(), []);
        claim
    }

    pub(crate) async fn job(&self, id: &JobId) -> Job {
        self.queue.job(id).await.unwrap().expect("the job exists")
    }

    pub(crate) async fn all(&self, state: State) -> Vec<Job> {
        let (mut jobs, mut cursor) = (Vec::new(), Some("0".to_owned()));
        while cursor.is_some() {
            let page = self.queue.jobs(state, cursor.as_deref(), 500).await.unwrap();
            jobs.extend(page.jobs);
            cursor = page.next;
        }
        jobs
    }

    /// The payloads of the follow-ups of the type `next` that have been posted since this was last asked.
    pub(crate) async fn follow_ups(&self) -> Vec<serde_json::Value> {
        let next = self.client.queue("next").unwrap();
        while next.housekeep().await.unwrap().more {}
        let claims = next.claim(&ClaimRequest::new(500, MINUTE), &Policy::default()).await.unwrap();
        claims.iter().map(|claim| serde_json::from_slice(&claim.payload).unwrap()).collect()
    }

    pub(crate) async fn assert_sound(&self) {
        assert_eq!(self.queue.check().await.unwrap(), [""; 0]);
    }

    /// Redis's clock cannot be set, so every stored time is moved back instead.
    pub(crate) fn let_pass(&self, time: Duration) {
        let script = include_str!("let_time_pass.lua");
        let zsets = ["z-delayed", "z-leases", "z-abandoned", "z-memos"].map(key);
        redis::cmd("EVAL")
            .arg((
                script,
                8,
                key("l-results"),
                key("h-meta"),
                key("h-state"),
                format!("{PARTITION}z-due"),
                &zsets,
                time.as_millis() as u64,
            ))
            .exec(&mut self.redis.connection())
            .unwrap();
    }

    pub(crate) async fn housekeep_after(&self, time: Duration) {
        self.let_pass(time);
        while self.queue.housekeep().await.unwrap().more {}
    }
}
