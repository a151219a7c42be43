//! Setting a handler's config values and secrets.

use crate::{
    Error, JobType, QueueName, Result, Secret, SecretHeader, SecretKey, Tenant,
    model::{
        handlers::{
            secret_key::Sealed,
            variables::{CONFIG, SECRET},
        },
        json::to_json,
        name_rules::{PLAIN_NAME_RULE, is_plain_name},
    },
};

const MAX_VALUE_BYTES: usize = 16 << 10;

/// A shorter secret could not be told from ordinary text in a log.
pub(super) const MIN_SECRET_BYTES: usize = 4;

impl Tenant {
    /// Sets a config value of the job type's handler or, with `None`, removes it.
    pub async fn set_config(&self, job_type: &JobType, name: &str, value: Option<&str>) -> Result<()> {
        check_size("config value", value.unwrap_or_default(), 0)?;
        self.set_variable(job_type, CONFIG, name, value.map(|value| to_json(&value))).await
    }

    /// Encrypts and stores a secret of the job type's handler.
    pub async fn set_secret(
        &self,
        job_type: &JobType,
        name: &str,
        value: &str,
        header: Option<SecretHeader>,
    ) -> Result<()> {
        check_size("secret", value, MIN_SECRET_BYTES)?;
        let sealed = self.secret_key()?.seal(value, &self.secret_context(job_type, name, header.as_ref()));
        self.set_variable(job_type, SECRET, name, Some(to_json(&Secret { header, sealed }))).await
    }

    /// Removes a secret of the job type's handler.
    pub async fn remove_secret(&self, job_type: &JobType, name: &str) -> Result<()> {
        self.set_variable(job_type, SECRET, name, None).await
    }

    /// For workers: decrypts a secret.
    #[doc(hidden)]
    pub fn reveal(&self, job_type: &JobType, name: &str, secret: &Secret) -> Result<String> {
        self.unseal(name, &secret.sealed, &self.secret_context(job_type, name, secret.header.as_ref()))
    }

    pub(super) fn unseal(&self, name: &str, sealed: &Sealed, context: &str) -> Result<String> {
        let current = self.secret_key()?;
        let mut keys = [current].into_iter().chain(&self.store().options.other_secret_keys);
        let Some(key) = keys.find(|key| key.id() == sealed.key_id) else {
            return Err(Error::WrongSecretKey {
                name: name.into(),
                needed: sealed.key_id.clone(),
                given: current.id(),
            });
        };
        key.open(sealed, context).ok_or_else(|| {
            Error::damaged(format!("the secret `{name}`"), "it has been tampered with; set it again")
        })
    }

    pub(super) fn secret_key(&self) -> Result<&SecretKey> {
        self.store().options.secret_key.as_ref().ok_or(Error::NoSecretKey)
    }

    pub(super) fn secret_context(
        &self,
        job_type: &JobType,
        name: &str,
        header: Option<&SecretHeader>,
    ) -> String {
        to_json(&(
            QueueName::native(self.name(), job_type).encode(),
            name,
            header.map(|it| (&it.name, &it.origin)),
        ))
    }

    async fn set_variable(
        &self,
        job_type: &JobType,
        kind: &str,
        name: &str,
        record: Option<String>,
    ) -> Result<()> {
        if !is_plain_name(name) {
            return Err(Error::invalid("name", name, PLAIN_NAME_RULE));
        }
        let queue = self.queue(job_type.as_str())?;
        let mut call = queue.keyspace().call("admin/set_variable");
        call.arg([kind, name].concat()).arg(record.unwrap_or_default()).arg(rand::random::<u64>());
        let has_handler: bool = queue.keyspace().run(&call).await?;
        if has_handler { Ok(()) } else { Err(Error::NoHandler(job_type.clone())) }
    }
}

/// The value is never quoted.
pub(super) fn check_size(what: &'static str, value: &str, least: usize) -> Result<()> {
    if (least..=MAX_VALUE_BYTES).contains(&value.len()) {
        return Ok(());
    }
    Err(Error::Invalid {
        what,
        value: format!("a value of {} bytes", value.len()),
        rule: format!("use {least} to {MAX_VALUE_BYTES} bytes"),
    })
}
