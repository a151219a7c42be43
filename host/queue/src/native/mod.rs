//! jobcell's own layout in Redis. `docs/keys.md` describes it, and `lua/native/` changes it.

mod check;
mod deploy;
mod enqueue;
mod exchange;
mod index;
mod inspect;
mod keys;
mod partition;
mod records;
mod tenant_records;

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
pub use index::{Attention, Hint, Hints};
pub use partition::Partition;
pub(crate) use tenant_records::TenantRecords;

use crate::{
    ClaimRequest, ClientOptions, Counts, Enqueued, Exchanged, Housekeeping, Job, JobId, LeaseToken, NewJob,
    Policy, QueueName, Result, Settled, State,
    backend::Backend,
    name::encode,
    policy::millis,
    redis_io::{Call, Connection, Receipts, Script},
};

static COUNT: Script = Script::new("native/count");
static DELETE: Script = Script::new("native/delete");
static HOUSEKEEP: Script = Script::new("native/housekeep");
static PENDING: Script = Script::new("native/pending");
static RENEW: Script = Script::new("native/renew");
static RETRY: Script = Script::new("native/retry");

/// The Redis that holds jobcell's own keys.
#[derive(Debug)]
pub(crate) struct Store {
    pub(crate) connection: Connection,
    pub(crate) options: ClientOptions,
    receipts: Receipts,
    channel: String,
}

impl Store {
    pub(crate) fn new(connection: Connection, options: ClientOptions) -> Self {
        Self {
            connection,
            channel: format!("{}:hints", options.prefix),
            options,
            receipts: Receipts::default(),
        }
    }

    fn partition_call(&self, script: &'static Script, partition: Partition, own_keys: &[String]) -> Call {
        script.call(&keys::of_partition(&self.options.prefix, partition), own_keys, "", &self.channel)
    }
}

#[derive(Debug)]
pub(crate) struct NativeQueue {
    store: Arc<Store>,
    name: QueueName,
    encoded_name: String,
    id_stem: String,
    keys: keys::QueueKeys,
}

impl NativeQueue {
    pub(crate) fn new(store: Arc<Store>, name: QueueName) -> Self {
        Self {
            keys: keys::QueueKeys::new(&store.options.prefix, &name),
            encoded_name: name.encode(),
            id_stem: encode(name.job_type.as_str()).into_owned(),
            store,
            name,
        }
    }

    fn call(&self, script: &'static Script, own_keys: &[String]) -> Call {
        script.call(self.keys.all(), own_keys, &self.encoded_name, &self.store.channel)
    }

    /// Runs a script that takes a receipt as its first own key and its first argument.
    async fn run_once<T: redis::FromRedisValue>(
        &self,
        script: &'static Script,
        more_keys: &[String],
        add_arguments: impl FnOnce(&mut Call),
    ) -> Result<T> {
        let receipt = self.store.receipts.take();
        let mut call = self.call(script, &[&[receipt.key(self.keys.partition_prefix())], more_keys].concat());
        add_arguments(call.arg(receipt.call));
        self.run(&call).await
    }

    async fn run<T: redis::FromRedisValue>(&self, call: &Call) -> Result<T> {
        self.store.connection.call(call).await
    }

    fn id(&self, local: &str) -> JobId {
        JobId::new(&self.id_stem, local)
    }

    /// The part of the id that Redis stores. An id of another queue gives one that no job has.
    fn local<'a>(&self, id: &'a JobId) -> &'a str {
        if id.stem() == self.id_stem { id.local() } else { "" }
    }

    async fn delete_root_times(&self) -> Result<()> {
        let (connection, mut cursor) = (&self.store.connection, 0);
        loop {
            let mut scan = redis::cmd("SCAN");
            scan.arg(cursor).arg("MATCH").arg(self.keys.root("*")).arg("COUNT").arg(1000);
            let (next, roots): (u64, Vec<String>) = connection.query(&scan).await?;
            if !roots.is_empty() {
                connection.query::<()>(redis::cmd("UNLINK").arg(roots)).await?;
            }
            if next == 0 {
                return Ok(());
            }
            cursor = next;
        }
    }
}

#[async_trait]
impl Backend for NativeQueue {
    async fn enqueue(&self, jobs: &[NewJob]) -> Result<Vec<Enqueued>> {
        enqueue::enqueue(self, jobs).await
    }

    async fn exchange(
        &self,
        settled: &[Settled],
        request: &ClaimRequest,
        policy: &Policy,
    ) -> Result<Exchanged> {
        exchange::exchange(self, settled, request, policy).await
    }

    async fn renew(&self, tokens: &[LeaseToken], lease: Duration) -> Result<Vec<LeaseToken>> {
        let encoded: Vec<_> = tokens.iter().map(|token| token.encode()).collect();
        let lost: Vec<String> = self.run(self.call(&RENEW, &[]).arg(millis(lease)).arg(encoded)).await?;
        Ok(tokens.iter().copied().filter(|token| lost.contains(&token.encode())).collect())
    }

    async fn housekeep(&self) -> Result<Housekeeping> {
        let (promoted, recovered, abandoned, pruned, more) = self.run(&self.call(&HOUSEKEEP, &[])).await?;
        Ok(Housekeeping { promoted, recovered, abandoned, pruned, more })
    }

    async fn job(&self, id: &JobId) -> Result<Option<Job>> {
        inspect::job(self, id).await
    }

    async fn is_pending(&self, id: &JobId) -> Result<bool> {
        self.run(self.call(&PENDING, &[]).arg(self.local(id))).await
    }

    async fn jobs(&self, state: State, offset: u64, count: usize) -> Result<Vec<Job>> {
        inspect::jobs(self, state, offset, count).await
    }

    async fn counts(&self) -> Result<Counts> {
        let (ready, delayed, claimed, abandoned, done) = self.run(&self.call(&COUNT, &[])).await?;
        Ok(Counts { ready, delayed, waiting: 0, claimed, abandoned, done })
    }

    async fn retry(&self, id: &JobId) -> Result<bool> {
        let arguments = |call: &mut Call| _ = call.arg("one").arg(self.local(id));
        let (retried, _now): (bool, u64) = self.run_once(&RETRY, &[], arguments).await?;
        Ok(retried)
    }

    async fn retry_all(&self) -> Result<u64> {
        // Jobs that are abandoned again meanwhile are left, or this might never end.
        let (mut total, mut cutoff) = (0, String::new());
        loop {
            let arguments = |call: &mut Call| _ = call.arg("all").arg(&cutoff);
            let (retried, now): (u64, u64) = self.run_once(&RETRY, &[], arguments).await?;
            if retried == 0 {
                return Ok(total);
            }
            total += retried;
            if cutoff.is_empty() {
                cutoff = now.to_string();
            }
        }
    }

    async fn delete(&self) -> Result<u64> {
        let deleted = self.run_once(&DELETE, &[], |_| {}).await?;
        self.delete_root_times().await?;
        Ok(deleted)
    }

    async fn check(&self) -> Result<Vec<String>> {
        check::check(self).await
    }
}
