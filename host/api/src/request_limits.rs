//! Keeps one tenant's requests from crowding out another's. The operator's own tenant has no limits.

use std::{collections::HashMap, num::NonZeroU32, sync::Arc, time::Duration};

use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use jobcell_queue::{Grant, TenantName};
use parking_lot::Mutex;

use crate::problem::Problem;

/// A refusal is held back for a time in this range, so that a client that ignores `Retry-After` is slowed too.
const REFUSAL_MS: std::ops::Range<u64> = 250..1000;

/// With more tokens than this on record, those that have been idle are forgotten.
const TOKENS: usize = 10_000;

/// Each is for one daemon.
#[derive(Debug, Clone, Copy)]
pub struct RequestLimits {
    /// Requests a second, for each token.
    pub rate: NonZeroU32,
    /// For each tenant.
    pub connections: NonZeroU32,
    /// The requests that wait for a job or the log, for each tenant.
    pub waits: NonZeroU32,
}

impl Default for RequestLimits {
    fn default() -> Self {
        let number = |number| NonZeroU32::new(number).unwrap_or(NonZeroU32::MIN);
        Self { rate: number(1000), connections: number(1000), waits: number(500) }
    }
}

pub(crate) struct Limiter {
    limits: RequestLimits,
    rates: DefaultKeyedRateLimiter<String>,
    connections: Counts,
    waits: Counts,
}

/// The tenant that a connection counts for. Behind a proxy that is the last one to have used it.
#[derive(Clone, Default)]
pub(crate) struct Connection(Arc<Mutex<Option<Permit>>>);

impl Limiter {
    pub(crate) fn new(limits: RequestLimits) -> Self {
        let rates = RateLimiter::keyed(Quota::per_second(limits.rate));
        Self { limits, rates, connections: Counts::default(), waits: Counts::default() }
    }

    pub(crate) async fn admit(&self, grant: &Grant, connection: &Connection) -> Result<(), Problem> {
        if grant.tenant.is_default() {
            connection.0.lock().take();
            return Ok(());
        }
        let RequestLimits { rate, connections, .. } = self.limits;
        if !self.counts(connection, &grant.tenant) {
            let detail =
                format!("the tenant has {connections} connections to this daemon\nhelp: share one client");
            return Err(Problem::too_many_requests(detail).closing());
        }
        if self.rates.len() > TOKENS && rand::random_ratio(1, TOKENS as u32) {
            self.rates.retain_recent();
        }
        if self.rates.check_key(&grant.token_id.clone().unwrap_or_default()).is_ok() {
            return Ok(());
        }
        refuse(format!(
            "the token has sent over {rate} requests in a second\nhelp: slow down, or enqueue in bulk"
        ))
        .await
    }

    fn counts(&self, connection: &Connection, tenant: &TenantName) -> bool {
        let mut permit = connection.0.lock();
        if permit.as_ref().is_none_or(|permit| permit.tenant != *tenant) {
            *permit = self.connections.take(tenant, self.limits.connections);
        }
        permit.is_some()
    }

    pub(crate) async fn begin_wait(&self, grant: &Grant) -> Result<Option<Permit>, Problem> {
        let waits = self.limits.waits;
        match self.waits.take(&grant.tenant, waits) {
            None if !grant.tenant.is_default() => {
                refuse(format!("the tenant has {waits} requests waiting\nhelp: wait for fewer jobs at once"))
                    .await
            }
            permit => Ok(permit),
        }
    }
}

async fn refuse<T>(detail: String) -> Result<T, Problem> {
    tokio::time::sleep(Duration::from_millis(rand::random_range(REFUSAL_MS))).await;
    Err(Problem::too_many_requests(detail))
}

#[derive(Clone, Default)]
struct Counts(Arc<Mutex<HashMap<TenantName, u32>>>);

/// It counts until it is dropped.
pub(crate) struct Permit {
    counts: Counts,
    tenant: TenantName,
}

impl Counts {
    fn take(&self, tenant: &TenantName, most: NonZeroU32) -> Option<Permit> {
        let mut counts = self.0.lock();
        let count = counts.entry(tenant.clone()).or_default();
        (*count < most.get()).then(|| {
            *count += 1;
            Permit { counts: self.clone(), tenant: tenant.clone() }
        })
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        let mut counts = self.counts.0.lock();
        if let Some(count) = counts.remove(&self.tenant).filter(|&count| count > 1) {
            counts.insert(self.tenant.clone(), count - 1);
        }
    }
}
