//! Creating, changing and deleting tenants.

use std::collections::BTreeSet;

use futures_util::future::try_join_all;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{
    Client, DailyUsage, Error, Partition, Result, Tenant, TenantName, TenantSettings, Totals,
    backends::native::keys::{RANKINGS, TENANTS},
    model::{
        json::{from_json, timestamp, to_json},
        tenant_settings::KNOWS_FILES,
    },
};

#[derive(Default, Serialize, Deserialize)]
struct Record {
    #[serde(flatten)]
    settings: TenantSettings,
    created_at: Option<Timestamp>,
    #[serde(default)]
    deleting: bool,
    /// What a later version has added, and the random part that makes each change recognisable.
    #[serde(flatten)]
    other: Map<String, Value>,
}

impl Record {
    fn read(name: &TenantName, json: &str) -> Result<Self> {
        Ok(Self {
            settings: TenantSettings::from_record(name, json)?,
            ..from_json("a tenant", json.as_bytes())?
        })
    }
}

impl Tenant {
    /// Creates the tenant, with [`TenantSettings::for_new_tenant`]. Only `default` exists without this.
    pub async fn create(&self) -> Result<()> {
        self.create_with(TenantSettings::for_new_tenant()).await
    }

    /// Creates the tenant with other settings.
    pub async fn create_with(&self, settings: TenantSettings) -> Result<()> {
        settings.validate()?;
        let record = Record { settings, created_at: Some(Timestamp::now()), ..Record::default() };
        if !self.name().is_default() && self.replace_record("", Some(record)).await? {
            return Ok(());
        }
        Err(Error::TenantExists(self.name().clone()))
    }

    /// Its settings, or [`Error::UnknownTenant`].
    pub async fn settings(&self) -> Result<TenantSettings> {
        Ok(self.living_record().await?.1.settings)
    }

    /// Changes its settings. `change` is called again if somebody else changes them at the same moment.
    pub async fn change<E: From<Error>>(
        &self,
        change: impl Fn(&mut TenantSettings) -> Result<(), E>,
    ) -> Result<TenantSettings, E> {
        loop {
            let (json, mut record) = self.living_record().await?;
            change(&mut record.settings)?;
            let settings = record.settings.clone();
            settings.validate()?;
            if self.replace_record(&json, Some(record)).await? {
                return Ok(settings);
            }
        }
    }

    /// How much of its quotas it uses now.
    pub async fn totals(&self) -> Result<Totals> {
        let mut read = redis::cmd("HMGET");
        read.arg(self.store().tenant_key(self.name(), "h-totals")).arg(&[
            "queued",
            "stored_bytes",
            "state_bytes",
            "handlers",
            "types",
            "file_bytes",
            "component_bytes",
            "cpu_period",
            "cpu_us",
        ]);
        let (totals, record, now) = tokio::try_join!(
            self.store().connection.query::<[Option<i64>; 9]>(&read),
            self.record(),
            self.store().now(self.name())
        )?;
        let [queued, stored_bytes, state_bytes, handlers, types, file_bytes, component_bytes, period, cpu_us] =
            totals.map(|total| total.unwrap_or(0).max(0).unsigned_abs());
        let length = record.unwrap_or_default().1.settings.cpu_period_ms.max(1);
        let began = now.as_millisecond().unsigned_abs() / length * length;
        let cpu_ms = if period == began { cpu_us / 1000 } else { 0 };
        let cpu_resets_at = timestamp((began + length).cast_signed());
        Ok(Totals {
            queued,
            stored_bytes,
            state_bytes,
            handlers,
            types,
            file_bytes,
            component_bytes,
            cpu_ms,
            cpu_resets_at,
        })
    }

    /// Deletes it with all that it has: jobs, handlers, state, tokens, usage and audit log. It is gone for
    /// every other purpose from the first step on. If this fails part of the way, call it again.
    pub async fn delete(&self) -> Result<()> {
        self.delete_with_usage().await.map(drop)
    }

    /// Like [`delete`](Self::delete), and returns all its usage. Nothing is added to that from the first step on.
    pub async fn delete_with_usage(&self) -> Result<Vec<DailyUsage>> {
        if self.name().is_default() {
            return Err(Error::invalid(
                "tenant to delete",
                "default",
                "it always exists; delete its queues instead",
            ));
        }
        loop {
            let (json, record) =
                self.record().await?.ok_or_else(|| Error::UnknownTenant(self.name().clone()))?;
            if !record.deleting {
                self.replace_record(&json, Some(Record { deleting: true, ..record })).await?;
                continue;
            }
            for name in
                self.store().queue_names(Partition::of(self.name()), &format!("{}:*", self.name())).await?
            {
                self.undeploy(&name.job_type).await?;
                self.queue(name.job_type.as_str())?.keyspace().delete().await?;
            }
            for scheduled in self.schedules().await? {
                self.remove_schedule(&scheduled.name).await?;
            }
            for (name, _) in self.connections().await.unwrap_or_default() {
                self.set_outbox(&name, false).await?;
            }
            for ranking in RANKINGS.map(|name| self.store().partition_key(self.name(), name)) {
                self.store()
                    .connection
                    .query::<()>(redis::cmd("ZREM").arg(ranking).arg(self.name().as_str()))
                    .await?;
            }
            let usage = self.usage().await?;
            self.store().delete_matching(&self.store().tenant_key(self.name(), "*")).await?;
            self.housekeep().await?;
            return self.replace_record(&json, None).await.map(|_| usage);
        }
    }

    /// The record as it is stored, and as it reads.
    async fn record(&self) -> Result<Option<(String, Record)>> {
        let json = self
            .store()
            .field(&self.store().partition_key(self.name(), TENANTS), self.name().as_str())
            .await?;
        json.map(|json| Record::read(self.name(), &json).map(|record| (json, record))).transpose()
    }

    async fn living_record(&self) -> Result<(String, Record)> {
        let record = self.record().await?.filter(|(_, record)| !record.deleting);
        let always_exists = self.name().is_default() || self.name().is_all();
        record
            .or_else(|| always_exists.then(Default::default))
            .ok_or_else(|| Error::UnknownTenant(self.name().clone()))
    }

    async fn replace_record(&self, old: &str, new: Option<Record>) -> Result<bool> {
        let new = new.map(|mut record| {
            record.other.insert("nonce".into(), rand::random::<u32>().into());
            record.other.insert(KNOWS_FILES.into(), true.into());
            // Lua reads a JSON null as true.
            let mut fields: Map<_, _> = serde_json::from_str(&to_json(&record)).unwrap_or_default();
            fields.retain(|_, value| !value.is_null());
            to_json(&fields)
        });
        let mut call = self.store().tenant_call("admin/put_tenant", self.name(), &[]);
        self.store().connection.call(call.arg(old).arg(new.unwrap_or_default())).await
    }
}

impl Client {
    /// Every tenant with its settings, in order of name.
    pub async fn tenants(&self) -> Result<Vec<(Tenant, TenantSettings)>> {
        let mut tenants =
            try_join_all(Partition::all().map(|partition| self.tenants_in(partition))).await?.concat();
        tenants.sort_by(|(one, _), (other, _)| one.name().cmp(other.name()));
        Ok(tenants)
    }

    /// For workers: those of these tenants that have been deleted.
    #[doc(hidden)]
    pub async fn deleted_tenants(&self, names: BTreeSet<TenantName>) -> Result<Vec<TenantName>> {
        let mut deleted = Vec::new();
        for partition in Partition::all() {
            let names =
                Vec::from_iter(names.iter().filter(|it| !it.is_default() && Partition::of(it) == partition));
            for names in names.chunks(500) {
                let mut read = redis::cmd("HMGET");
                read.arg(self.store().key_in(partition, TENANTS))
                    .arg(Vec::from_iter(names.iter().map(|it| it.as_str())));
                let records: Vec<Option<Vec<u8>>> = self.store().connection.query(&read).await?;
                deleted.extend(
                    names
                        .iter()
                        .zip(records)
                        .filter(|(_, record)| record.is_none())
                        .map(|(&name, _)| name.clone()),
                );
            }
        }
        Ok(deleted)
    }

    /// For listings that go on while a shard is down: one partition's tenants.
    #[doc(hidden)]
    pub async fn tenants_in(&self, partition: Partition) -> Result<Vec<(Tenant, TenantSettings)>> {
        let records = self.store().records::<Value>(&self.store().key_in(partition, TENANTS), "*").await?;
        let mut settings = std::collections::BTreeMap::new();
        if partition == Partition::of(&TenantName::default()) {
            settings.insert(TenantName::default(), TenantSettings::default());
        }
        for (name, json) in records {
            let Ok(name) = name.parse() else { continue };
            let record = Record::read(&name, &json.to_string())?;
            if !record.deleting {
                settings.insert(name, record.settings);
            }
        }
        Ok(settings.into_iter().map(|(name, settings)| (self.tenant_named(name), settings)).collect())
    }
}
