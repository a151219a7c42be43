//! Storing and reading a queue's handler.

use std::collections::{BTreeMap, HashMap};

use bytes::Bytes;
use futures_util::future::try_join_all;

use super::{keys, queue::NativeQueue, store::Store};
use crate::{
    Canary, Deployment, Digest, Error, Handler, Partition, QueueName, Result, Revision, TenantName,
    TenantSettings, Variables,
    backends::shared::arguments::add_policy,
    model::{
        claims::checkpoint::RunVersion,
        json::{from_json, to_json},
        text::encode,
    },
};

/// The handler, whether it is every tenant's, the tenant, whether that may run, the revision, variables and canary.
type Found = (String, bool, Option<String>, bool, String, BTreeMap<String, String>, Option<String>);

impl NativeQueue {
    /// `canary` is as `native/admin/deploy.lua` takes it. Returns `false` if the component has yet to be stored.
    pub(crate) async fn deploy(&self, handler: &Handler, canary: &str) -> Result<bool> {
        handler.policy.validate()?;
        self.require_format_for(handler).await?;
        let mut call = self.keyspace.call("admin/deploy");
        call.arg(handler.digest.as_str())
            .arg(to_json(handler))
            .arg(canary)
            .arg(self.store.options.kept_versions)
            .arg(to_json(&self.runs_in_other_queues().await?));
        add_policy(&mut call, &handler.policy);
        match self.keyspace.run::<String>(&call).await?.as_str() {
            "deployed" => self.spread().await.map(|()| true),
            "no-stable" => {
                let rule = "it has no handler to fall back on; deploy one without --canary first";
                Err(Error::invalid("type for a canary", self.keyspace.name.job_type.as_str(), rule))
            }
            _ => Ok(false),
        }
    }

    /// For a handler of all tenants: how many of their runs are on each version. Its scripts cannot see those.
    pub(crate) async fn runs_in_other_queues(&self) -> Result<HashMap<RunVersion, u64>> {
        let name = &self.keyspace.name;
        let mut runs = HashMap::new();
        if !name.tenant.is_all() {
            return Ok(runs);
        }
        let pattern = format!("*:{}", encode(name.job_type.as_str()));
        let listings = Partition::all().map(|partition| self.store.queue_names(partition, &pattern));
        for queues in try_join_all(listings).await? {
            let counts = try_join_all(queues.iter().map(|queue| self.store.runs_by_version(queue))).await?;
            counts
                .into_iter()
                .flatten()
                .for_each(|(version, count)| *runs.entry(version).or_default() += count);
        }
        Ok(runs)
    }

    /// An earlier release would run this handler without the settings that it does not know, so it must stop.
    pub(crate) async fn require_format_for(&self, handler: &Handler) -> Result<()> {
        if !handler.needs_format_2() {
            return Ok(());
        }
        let owner = &self.keyspace.name.tenant;
        let partitions = Partition::all().filter(|&it| owner.is_all() || it == Partition::of(owner));
        let calls =
            Vec::from_iter(partitions.map(|it| self.store.partition_call("admin/require_format", it)));
        try_join_all(calls.iter().map(|call| self.store.connection.call::<()>(call))).await.map(drop)
    }

    pub(crate) fn versions_key(&self) -> String {
        self.keys.in_queue(keys::VERSIONS)
    }

    /// Returns whether there was a handler to remove.
    pub(crate) async fn undeploy(&self) -> Result<bool> {
        let removed = self.keyspace.run_once("admin/undeploy", &[], |_| {}).await?;
        self.spread().await?;
        Ok(removed)
    }

    /// Copies the record of a handler for every tenant into each partition, where scripts can see it.
    pub(crate) async fn spread(&self) -> Result<()> {
        let store = &self.store;
        let name = &self.keyspace.name;
        if !name.tenant.is_all() {
            return Ok(());
        }
        let handlers = self.keys.in_partition(keys::HANDLERS);
        let field = name.encode();
        let mut record = store.field(&handlers, &field).await?;
        loop {
            let others = Partition::all().filter(|&partition| partition != Partition::of(&name.tenant));
            let copies: Vec<_> = others
                .map(|partition| {
                    let mut call = store.partition_call("admin/share", partition);
                    call.arg(&field).arg(record.as_deref().unwrap_or_default());
                    call
                })
                .collect();
            try_join_all(copies.iter().map(|call| store.connection.call::<()>(call))).await?;
            // A deploy at the same moment may have written some of them before this one did.
            let copied = std::mem::replace(&mut record, store.field(&handlers, &field).await?);
            if copied == record {
                return Ok(());
            }
        }
    }

    pub(crate) async fn deployment(&self) -> Result<Option<Deployment>> {
        let found: Option<Found> = self.keyspace.run(&self.keyspace.call("daemon/deployment")).await?;
        let Some((handler, is_shared, tenant, may_run, revision, variables, canary)) = found else {
            return Ok(None);
        };
        let mut canary = canary.and_then(|text| {
            let [version, percent, handler] = text.splitn(3, ' ').collect::<Vec<_>>()[..] else {
                return None;
            };
            Some(Canary {
                version: version.parse().ok()?,
                percent: percent.parse().ok()?,
                handler: serde_json::from_str(handler).ok()?,
            })
        });
        let mut handler: Handler = from_json("a handler", handler.as_bytes())?;
        let name = &self.keyspace.name;
        let tenant = TenantSettings::from_record(&name.tenant, tenant.as_deref().unwrap_or("{}"))?;
        if let Some(limits) = tenant.type_limits.get(&name.job_type) {
            limits.apply_to(&mut handler.policy);
            canary.iter_mut().for_each(|canary| limits.apply_to(&mut canary.handler.policy));
        }
        Ok(Some(Deployment {
            handler,
            is_shared: is_shared || self.keyspace.name.tenant.is_all(),
            tenant,
            may_run,
            canary,
            variables: Variables::from_fields(variables)?,
            revision: Revision(revision.into()),
        }))
    }

    pub(crate) async fn own_components(&self) -> Result<Vec<Digest>> {
        let read = redis::cmd("HKEYS").arg(self.keys.in_queue(keys::COMPONENTS)).take();
        let digests: Vec<String> = self.store.connection.query(&read).await?;
        Ok(digests.iter().filter_map(|digest| digest.parse().ok()).collect())
    }

    /// Format 1 kept a copy for each queue.
    pub(crate) async fn own_component(&self, digest: &Digest) -> Result<Option<Bytes>> {
        let mut read = redis::cmd("HGET");
        read.arg(self.keys.in_queue(keys::COMPONENTS)).arg(digest.as_str());
        self.store.connection.transfer(&read).await
    }
}

impl Store {
    pub(crate) async fn runs_by_version(&self, queue: &QueueName) -> Result<HashMap<RunVersion, u64>> {
        let counts = self.records::<u64>(&self.queue_key(queue, "h-state"), "runs:*").await?;
        Ok(counts
            .into_iter()
            .map(|(field, count)| (RunVersion(field["runs:".len()..].into()), count))
            .collect())
    }

    /// The handler of a queue's tenant and type.
    pub(crate) async fn handler(&self, queue: &QueueName) -> Result<Option<Handler>> {
        let fields = [queue.encode(), QueueName::native(&TenantName::all(), &queue.job_type).encode()];
        let handlers = self.partition_key(&queue.tenant, keys::HANDLERS);
        let found: Vec<Option<String>> =
            self.connection.query(redis::cmd("HMGET").arg(handlers).arg(&fields)).await?;
        found.into_iter().flatten().next().map(|json| from_json("a handler", json.as_bytes())).transpose()
    }
}
