//! jobcell's own queue as a backend.

use async_trait::async_trait;
use bytes::Bytes;
use jiff::Timestamp;

use super::{enqueue, exchange, queue::NativeQueue};
use crate::{
    ClaimRequest, Enqueued, Exchanged, NewJob, Policy, Result, Settled,
    backends::{backend::Backend, shared::keyspace::Keyspace},
    model::json::unstamp,
};

#[async_trait]
impl Backend for NativeQueue {
    fn keyspace(&self) -> &Keyspace {
        &self.keyspace
    }

    fn validate(&self, _: &NewJob) -> Result<()> {
        Ok(())
    }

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

    fn open(&self, record: Bytes) -> (Option<Timestamp>, Bytes) {
        unstamp(record)
    }

    async fn check(&self) -> Result<Vec<String>> {
        self.keyspace
            .check(
                &[
                    &Keyspace::CHECKS_OF_BASE_QUEUE[..],
                    &["high", "low", "waiting", "awaiting", "order", "meta", "failures"],
                ]
                .concat(),
            )
            .await
    }

    async fn delete(&self) -> Result<u64> {
        let deleted = self.keyspace.delete().await?;
        self.store.delete_matching(&self.keys.root("*")).await?;
        Ok(deleted)
    }
}
