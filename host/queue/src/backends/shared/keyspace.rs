//! One queue's keys, and the calls that are the same in every backend. `lua/README.md` explains backends.

use std::{
    borrow::Cow,
    sync::{Arc, atomic::AtomicUsize},
    time::Duration,
};

use redis::FromRedisValue;

use super::{arguments::add_policy, records};
use crate::{
    Counts, Enqueued, Housekeeping, JobId, LeaseToken, Policy, QueueName, Report, Result,
    model::{duration::millis, json::to_json},
    redis::{connection::Connection, key_table::KeyTable, receipt::Receipt, script::Call},
};

#[derive(Debug)]
pub(crate) struct Keyspace {
    pub(crate) name: QueueName,
    pub(crate) connection: Arc<Connection>,
    pub(crate) table: &'static KeyTable,
    pub(crate) keys: Vec<String>,
    /// The backend's settings, as JSON.
    pub(crate) settings: String,
    pub(crate) receipt_prefix: String,
    pub(crate) id_stem: String,
    /// The bytes of its last claim, as a guess at the next. 0 before the first.
    pub(crate) claimed_bytes: AtomicUsize,
}

impl Keyspace {
    pub(crate) fn call(&self, script: &'static str) -> Call {
        self.call_with(script, &[])
    }

    pub(crate) fn call_with(&self, script: &'static str, own_keys: &[String]) -> Call {
        Call::new(self.table, script, [&self.keys, own_keys], &self.settings)
    }

    pub(crate) async fn run<T: FromRedisValue>(&self, call: &Call) -> Result<T> {
        self.connection.call(call).await
    }

    /// Runs a script that takes a receipt as its first own key and its first argument.
    pub(crate) async fn run_once<T: FromRedisValue>(
        &self,
        script: &'static str,
        more_keys: &[String],
        add_arguments: impl FnOnce(&mut Call),
    ) -> Result<T> {
        let receipt = self.connection.receipts.take();
        self.run(&self.call_once(script, &receipt, more_keys, add_arguments)).await
    }

    pub(crate) async fn enqueue<T: FromRedisValue + Send>(
        &self,
        more_keys: &[String],
        add_jobs: impl FnOnce(&mut Call),
    ) -> Result<T> {
        self.run_durably("jobs/enqueue", more_keys, add_jobs).await
    }

    /// Like `run_once`, but it also waits until what the script has written is durable.
    pub(crate) async fn run_durably<T: FromRedisValue + Send>(
        &self,
        script: &'static str,
        more_keys: &[String],
        add_arguments: impl FnOnce(&mut Call),
    ) -> Result<T> {
        let receipt = self.connection.receipts.take();
        let call = self.call_once(script, &receipt, more_keys, add_arguments);
        let receipt_key = receipt.key(&self.receipt_prefix);
        let send = self.connection.call_durably(&call, &receipt_key);
        self.connection.within_share(&self.name.tenant, (&call, 0), Box::pin(send)).await
    }

    fn call_once(
        &self,
        script: &'static str,
        receipt: &Receipt<'_>,
        more_keys: &[String],
        add_arguments: impl FnOnce(&mut Call),
    ) -> Call {
        let mut call = self.call_with(script, &[&[receipt.key(&self.receipt_prefix)], more_keys].concat());
        add_arguments(call.arg(receipt.call));
        call
    }

    pub(crate) fn id(&self, local: &[u8]) -> JobId {
        JobId::new(&self.id_stem, local)
    }

    /// The part of the id that Redis stores. An id of another queue gives one that no job has.
    pub(crate) fn local<'a>(&self, id: &'a JobId) -> Cow<'a, [u8]> {
        id.local_in(&self.id_stem).unwrap_or_default()
    }

    /// Reads the reply of an enqueue whose caller made the ids: a position and an id for each duplicate.
    pub(crate) fn enqueued(&self, ids: &[String], dropped: Vec<(usize, Vec<u8>)>) -> Vec<Enqueued> {
        let mut enqueued: Vec<_> =
            ids.iter().map(|id| Enqueued::new(self.id(id.as_bytes()), false)).collect();
        for (position, other) in dropped {
            if let Some(job) = enqueued.get_mut(position) {
                *job = Enqueued::new(self.id(&other), true);
            }
        }
        enqueued
    }

    pub(crate) async fn renew(&self, tokens: &[LeaseToken], lease: Duration) -> Result<Vec<LeaseToken>> {
        let encoded: Vec<_> = tokens.iter().map(|token| token.encode()).collect();
        let lost: Vec<String> = self.run(self.call("jobs/renew").arg(millis(lease)).arg(encoded)).await?;
        Ok(tokens.iter().copied().filter(|token| lost.contains(&token.encode())).collect())
    }

    /// `policy` is for a backend to which a deploy does not write it.
    pub(crate) async fn housekeep(&self, policy: Option<&Policy>) -> Result<Housekeeping> {
        let mut call = self.call("jobs/housekeep");
        policy.inspect(|policy| add_policy(&mut call, policy));
        let (promoted, recovered, abandoned, pruned, more) = self.run(&call).await?;
        Ok(Housekeeping { promoted, recovered, abandoned, pruned, more })
    }

    pub(crate) async fn are_pending(&self, ids: &[&JobId]) -> Result<Vec<bool>> {
        let mut call = self.call("jobs/pending");
        for id in ids {
            call.arg(&*self.local(id));
        }
        self.run(&call).await
    }

    pub(crate) async fn counts(&self) -> Result<Counts> {
        let (ready, delayed, claimed, abandoned, stranded, waiting, done, oldest_ms, blocked) =
            self.run(&self.call("jobs/count")).await?;
        let longest_wait = Option::map(oldest_ms, Duration::from_millis);
        Ok(Counts { ready, delayed, waiting, claimed, abandoned, done, stranded, blocked, longest_wait })
    }

    pub(crate) async fn retry(&self, id: &JobId) -> Result<bool> {
        self.run_once("admin/retry", &[], |call| _ = call.arg(&*self.local(id))).await
    }

    pub(crate) async fn heartbeat(&self, reports: &[Report]) -> Result<Vec<JobId>> {
        let mut call = self.call("jobs/heartbeat");
        for Report { id, token, attempt, progress, running_steps } in reports {
            let stored =
                progress.clone().map(|progress| records::StoredProgress { attempt: *attempt, progress });
            call.arg(token.encode()).arg(&*self.local(id));
            call.arg(stored.as_ref().map(to_json).unwrap_or_default());
            call.arg(running_steps.as_ref().map(to_json).unwrap_or_default());
        }
        let cancelled: Vec<Vec<u8>> = self.run(&call).await?;
        Ok(cancelled.iter().map(|local| self.id(local)).collect())
    }

    pub(crate) async fn delete(&self) -> Result<u64> {
        loop {
            let deleted: i64 = self.run_once("admin/delete", &[], |_| {}).await?;
            if let Ok(deleted) = deleted.try_into() {
                return Ok(deleted);
            }
        }
    }
}
