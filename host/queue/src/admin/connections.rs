//! A tenant's connections to databases and mail servers. This crate only keeps them.

use serde::{Deserialize, Serialize};

use crate::{
    Client, Error, Result, Tenant, TenantName,
    model::{
        handlers::secret_key::Sealed,
        json::{from_json, to_json},
        name_rules::{PLAIN_NAME_RULE, is_plain_name},
    },
};

pub(super) const CONNECTIONS: &str = "h-connections";

/// Of all tenants, as `TENANT NAME`, so that a daemon finds them in one call.
pub(super) const OUTBOXES: &str = "s-outboxes";

/// A connection, with its URL still encrypted.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct StoredConnection {
    /// Its URL without the password.
    pub shown: String,
    /// The certificates of its authorities, as PEM.
    pub ca: Option<String>,
    /// Whether the operator set it, and not the tenant.
    pub by_operator: bool,
    #[serde(flatten)]
    pub(super) sealed: Sealed,
}

#[doc(hidden)]
impl Tenant {
    /// Encrypts and stores a connection. Checking the URL is the caller's part.
    pub async fn set_connection(
        &self,
        name: &str,
        url: &str,
        shown: String,
        ca: Option<String>,
        by_operator: bool,
    ) -> Result<()> {
        let sealed = self.secret_key()?.seal(url, &self.connection_context(name, ca.as_deref(), by_operator));
        self.put_connection(name, &to_json(&StoredConnection { shown, ca, by_operator, sealed })).await
    }

    /// Its outbox is no longer drained either.
    pub async fn remove_connection(&self, name: &str) -> Result<()> {
        self.set_outbox(name, false).await?;
        self.put_connection(name, "").await
    }

    /// Or [`Error::UnknownConnection`].
    pub async fn connection(&self, name: &str) -> Result<StoredConnection> {
        let json = self.store().field(&self.store().tenant_key(self.name(), CONNECTIONS), name).await?;
        from_json(
            "a connection",
            json.ok_or_else(|| Error::UnknownConnection(format!("{name:.80}")))?.as_bytes(),
        )
    }

    /// In order of name.
    pub async fn connections(&self) -> Result<Vec<(String, StoredConnection)>> {
        self.store().records(&self.store().tenant_key(self.name(), CONNECTIONS), "*").await
    }

    /// Decrypts its URL.
    pub fn reveal_connection(&self, name: &str, stored: &StoredConnection) -> Result<String> {
        self.unseal(
            name,
            &stored.sealed,
            &self.connection_context(name, stored.ca.as_deref(), stored.by_operator),
        )
    }

    /// Whether daemons are to drain the connection's outbox.
    pub async fn set_outbox(&self, name: &str, is_drained: bool) -> Result<()> {
        let mut change = redis::cmd(if is_drained { "SADD" } else { "SREM" });
        self.store()
            .connection
            .query(change.arg(self.outboxes_key()).arg(format!("{} {name}", self.name())))
            .await
    }

    /// Whether daemons drain the connection's outbox.
    pub async fn has_outbox(&self, name: &str) -> Result<bool> {
        let mut read = redis::cmd("SISMEMBER");
        self.store()
            .connection
            .query(read.arg(self.outboxes_key()).arg(format!("{} {name}", self.name())))
            .await
    }

    fn outboxes_key(&self) -> String {
        self.store().partition_key(&TenantName::default(), OUTBOXES)
    }

    /// Whoever can only write to Redis can then neither move the password nor choose whom it is sent to.
    pub(super) fn connection_context(&self, name: &str, ca: Option<&str>, by_operator: bool) -> String {
        to_json(&("connection", self.name(), name, ca, by_operator))
    }

    async fn put_connection(&self, name: &str, record: &str) -> Result<()> {
        if !is_plain_name(name) {
            return Err(Error::invalid("name of a connection", name, PLAIN_NAME_RULE));
        }
        let key = self.store().tenant_key(self.name(), CONNECTIONS);
        let mut call = self.store().tenant_call("admin/put_connection", self.name(), &[key]);
        self.store().connection.call(call.arg(name).arg(record).arg(rand::random::<u64>())).await
    }
}

#[doc(hidden)]
impl Client {
    /// Each connection whose outbox is drained, with its tenant.
    pub async fn outboxes(&self) -> Result<Vec<(TenantName, String)>> {
        let key = self.store().partition_key(&TenantName::default(), OUTBOXES);
        let members: Vec<String> = self.store().connection.query(redis::cmd("SMEMBERS").arg(key)).await?;
        let named = members.iter().filter_map(|member| member.split_once(' '));
        let outboxes = named.filter_map(|(tenant, name)| Some((tenant.parse().ok()?, name.into())));
        Ok(outboxes.filter(|(tenant, _)| self.store().works_for(tenant)).collect())
    }
}
