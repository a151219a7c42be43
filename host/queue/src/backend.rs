//! The seam between [`Queue`](crate::Queue) and one layout of keys.

use std::{fmt::Debug, time::Duration};

use async_trait::async_trait;

use crate::{
    ClaimRequest, Counts, Enqueued, Exchanged, Housekeeping, Job, JobId, LeaseToken, NewJob, Policy, Result,
    Settled, State,
};

/// Each method has the contract of the `Queue` method of its name. Slices come valid and in chunks
/// that one script call can take.
#[async_trait]
pub(crate) trait Backend: Debug + Send + Sync {
    async fn enqueue(&self, jobs: &[NewJob]) -> Result<Vec<Enqueued>>;
    async fn exchange(
        &self,
        settled: &[Settled],
        request: &ClaimRequest,
        policy: &Policy,
    ) -> Result<Exchanged>;
    async fn renew(&self, tokens: &[LeaseToken], lease: Duration) -> Result<Vec<LeaseToken>>;
    async fn housekeep(&self) -> Result<Housekeeping>;
    async fn job(&self, id: &JobId) -> Result<Option<Job>>;
    async fn is_pending(&self, id: &JobId) -> Result<bool>;
    /// Jobs from position `offset` of the place where jobs in `state` are. They may include other states
    /// that share the place. None means the end.
    async fn jobs(&self, state: State, offset: u64, count: usize) -> Result<Vec<Job>>;
    async fn counts(&self) -> Result<Counts>;
    async fn retry(&self, id: &JobId) -> Result<bool>;
    async fn retry_all(&self) -> Result<u64>;
    async fn delete(&self) -> Result<u64>;
    async fn check(&self) -> Result<Vec<String>>;
}
