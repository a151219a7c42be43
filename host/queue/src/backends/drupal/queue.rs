//! One queue of one Drupal site.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use bytes::Bytes;
use jiff::Timestamp;
use serde_json::json;

use super::keys::{DATA, GENERATION, OURS, TABLE, UNCLAIMED};
use crate::{
    ClaimRequest, DrupalLayout, DrupalOptions, Enqueued, Error, Exchanged, Housekeeping, NewJob, Policy,
    QueueName, Result, Settled,
    backends::{
        backend::Backend,
        native::store::Store,
        php::{parse::Document, serialize::Value, unreadable::Unreadable},
        shared::{enqueue_options::SharedOptions, keyspace::Keyspace},
        sources::{
            exchange::{Opened, exchange},
            site::{Site, housekeep, show},
        },
    },
    model::{duration::millis, json::to_json},
    redis::{key_table::Key, script::Call},
};

/// Far longer than Drupal 8 takes from claiming an item to leasing it.
const LEASING_TAKES: Duration = Duration::from_secs(1);

/// Far longer than Drupal takes from storing an item to putting it in line.
const CREATING_TAKES: Duration = Duration::from_millis(100);

#[derive(Debug)]
pub(crate) struct ItemQueue {
    keyspace: Keyspace,
    store: Arc<Store>,
}

impl ItemQueue {
    pub(crate) fn new(options: &DrupalOptions, site: &Site, name: QueueName) -> Self {
        let stem = options.stem(&name.job_type);
        let is_drupal_8 = options.layout == DrupalLayout::Drupal8;
        let full_name = |key: &Key| match *key {
            DATA if is_drupal_8 => format!("{stem}items"),
            UNCLAIMED if is_drupal_8 => format!("{stem}avail"),
            _ if *key == GENERATION || OURS.contains(key) => site.own_key(&stem, key.stored),
            _ => stem.clone() + key.stored,
        };
        let mut settings = json!({ "resets": options.layout == DrupalLayout::Documented });
        if is_drupal_8 {
            settings["lease_prefix"] = json!(format!("{stem}lease:"));
        }
        if let Some(ttl) = options.claim_ttl.or(is_drupal_8.then_some(LEASING_TAKES)) {
            settings["unleased_ms"] = json!(millis(ttl));
        }
        Self { keyspace: site.keyspace(name, &TABLE, &stem, full_name, &settings), store: site.store.clone() }
    }
}

pub(crate) fn open(blob: &Bytes, limit: usize, raw: bool) -> Result<Opened, Unreadable> {
    if blob.len() > limit {
        return Err(Unreadable::TooLarge(limit));
    }
    let document = Document::parse(blob);
    let enqueued_at = document.as_ref().ok().and_then(|item| item.time(item.root(), "timestamp"));
    let payload = if raw {
        blob.clone()
    } else {
        let item = document?;
        item.json(item.get(item.root(), "data").ok_or(Unreadable::Lacks("data"))?, limit)?.into()
    };
    Ok(Opened { enqueued_at, payload, root: None })
}

#[async_trait]
impl Backend for ItemQueue {
    fn keyspace(&self) -> &Keyspace {
        &self.keyspace
    }

    fn validate(&self, job: &NewJob) -> Result<()> {
        let features = [
            ("a delay", !job.delay.is_zero()),
            ("de-duplication", job.dedup.is_some()),
            ("a root", job.root.is_some()),
        ];
        match features.into_iter().find(|(_, is_used)| *is_used) {
            Some((feature, _)) => Err(Error::Unsupported { feature, system: "Drupal" }),
            None => Value::from_payload(&job.payload).map(drop),
        }
    }

    async fn enqueue(&self, jobs: &[NewJob]) -> Result<Vec<Enqueued>> {
        let data = jobs
            .iter()
            .map(|job| Ok(Value::from_payload(&job.payload)?.serialize()))
            .collect::<Result<Vec<_>>>()?;
        let add_items = |call: &mut Call| {
            for (job, data) in jobs.iter().zip(&data) {
                call.arg(data).arg(to_json(&SharedOptions::of(job, self.store.options.idempotency_window)));
            }
        };
        let created: Vec<(Bytes, bool)> = self.keyspace.enqueue(&[], add_items).await?;
        Ok(created
            .into_iter()
            .map(|(local, duplicate)| Enqueued::new(self.keyspace.id(&local), duplicate))
            .collect())
    }

    async fn exchange(
        &self,
        settled: &[Settled],
        request: &ClaimRequest,
        policy: &Policy,
    ) -> Result<Exchanged> {
        Ok(exchange(&self.keyspace, &self.store, open, (settled, request, policy)).await?.0)
    }

    async fn housekeep(&self) -> Result<Housekeeping> {
        housekeep(&self.keyspace, &self.store).await
    }

    fn open(&self, record: Bytes) -> (Option<Timestamp>, Bytes) {
        show(open, record, &self.store)
    }

    /// Drupal's own operations take several steps, so only what is still there a moment later counts.
    async fn check(&self) -> Result<Vec<String>> {
        let parts = ["totals", "unclaimed", "claimed"];
        let mut findings = self.keyspace.check(&parts).await?;
        if !findings.is_empty() {
            tokio::time::sleep(CREATING_TAKES).await;
            let again = self.keyspace.check(&parts).await?;
            findings.retain(|finding| again.contains(finding));
        }
        Ok(findings)
    }
}
