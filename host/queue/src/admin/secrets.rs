//! A tenant's own secrets. A handler that is allowed their prefix reads them one at a time.

use std::collections::BTreeMap;

use super::variables::{MIN_SECRET_BYTES, check_size};
use crate::{
    Error, Result, Secret, Tenant,
    model::json::{from_json, to_json},
};

pub(super) const SECRETS: &str = "h-secrets";

const MAX_NAME_BYTES: usize = 200;

const NAME_RULE: &str =
    "use up to 200 ASCII letters, digits and any of `-_./:@`, starting with a letter or digit";

/// No character of a name means anything in a pattern of Redis's, or in a list with commas.
fn is_prefix(text: &str) -> bool {
    text.len() <= MAX_NAME_BYTES
        && text.bytes().next().is_none_or(|first| first.is_ascii_alphanumeric())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_./:@".contains(&byte))
}

/// Refuses what no secret's name can begin with.
pub fn check_secret_prefix(prefix: &str) -> Result<()> {
    if is_prefix(prefix) {
        Ok(())
    } else {
        Err(Error::invalid("prefix of secrets' names", prefix, NAME_RULE))
    }
}

/// Refuses a name or a value that a tenant's secret cannot have.
pub fn check_secret(name: &str, value: &str) -> Result<()> {
    if name.is_empty() || !is_prefix(name) {
        return Err(Error::invalid("name of a secret", name, NAME_RULE));
    }
    check_size("secret", value, MIN_SECRET_BYTES)
}

impl Tenant {
    /// The most that [`set_tenant_secrets`](Self::set_tenant_secrets) takes.
    pub const MAX_SECRETS_AT_ONCE: usize = 500;

    /// Encrypts and stores secrets by name, all or none. They count towards `max_stored_bytes`.
    pub async fn set_tenant_secrets(&self, secrets: &BTreeMap<String, String>) -> Result<()> {
        if secrets.len() > Self::MAX_SECRETS_AT_ONCE {
            let rule = format!("set up to {} at a time", Self::MAX_SECRETS_AT_ONCE);
            return Err(Error::invalid("number of secrets", &secrets.len().to_string(), rule));
        }
        let mut call = self.store().tenant_call("admin/put_secrets", self.name(), &[self.secrets_key()]);
        for (name, value) in secrets {
            check_secret(name, value)?;
            call.arg(name).arg(to_json(&self.secret_key()?.seal(value, &self.tenant_secret_context(name))));
        }
        self.store().connection.call(&call).await
    }

    /// Returns whether there was such a secret.
    pub async fn remove_tenant_secret(&self, name: &str) -> Result<bool> {
        let existed = self.store().field(&self.secrets_key(), name).await?.is_some();
        let mut call = self.store().tenant_call("admin/put_secrets", self.name(), &[self.secrets_key()]);
        self.store().connection.call::<()>(call.arg(name).arg("")).await.map(|()| existed)
    }

    /// Some of the secrets whose names begin with `prefix`, in no order, and the cursor of the next. The cursor is 0 at
    /// the start and at the end. A page can be empty, and a secret can come twice.
    pub async fn tenant_secrets(&self, prefix: &str, cursor: u64) -> Result<(Vec<(String, Secret)>, u64)> {
        check_secret_prefix(prefix)?;
        let (next, page) =
            self.store().scan_fields(&self.secrets_key(), &format!("{prefix}*"), cursor).await?;
        let secrets =
            page.into_iter().map(|(name, json)| Ok((name, from_json("a secret", json.as_bytes())?)));
        Ok((secrets.collect::<Result<_>>()?, next))
    }

    /// Fails at the first of its secrets that the keys do not open.
    pub async fn check_tenant_secrets(&self) -> Result<()> {
        let mut cursor = 0;
        loop {
            let (page, next) = self.tenant_secrets("", cursor).await?;
            for (name, secret) in page {
                self.unseal(&name, &secret.sealed, &self.tenant_secret_context(&name))?;
            }
            cursor = next;
            if cursor == 0 {
                return Ok(());
            }
        }
    }

    /// For workers: fetches and decrypts a secret.
    #[doc(hidden)]
    pub async fn reveal_tenant_secret(&self, name: &str) -> Result<Option<String>> {
        let Some(json) = self.store().field(&self.secrets_key(), name).await? else { return Ok(None) };
        self.unseal(name, &from_json("a secret", json.as_bytes())?, &self.tenant_secret_context(name))
            .map(Some)
    }

    pub(super) fn tenant_secret_context(&self, name: &str) -> String {
        to_json(&("secret", self.name(), name))
    }

    fn secrets_key(&self) -> String {
        self.store().tenant_key(self.name(), SECRETS)
    }
}
