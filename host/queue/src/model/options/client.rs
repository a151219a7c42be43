//! The settings of a client.

use std::time::Duration;

use bytesize::ByteSize;

use crate::{
    DrupalOptions, Durability, Error, MediaWikiOptions, Result, SecretKey,
    model::{
        duration::check_duration,
        name_rules::{PLAIN_NAME_RULE, is_plain_name},
    },
};

/// Settings of a [`Client`]. Start from the default and change fields.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ClientOptions {
    /// What every key begins with. Default: `jobcell`.
    pub prefix: String,
    /// The largest payload. Default: 8 MiB; at most 256 MiB.
    pub payload_limit: ByteSize,
    /// How long an idempotency key holds. Default: 1 day.
    pub idempotency_window: Duration,
    /// How many versions of a handler a deploy keeps. Default: 5; from 2 to 100.
    pub kept_versions: u32,
    /// What an enqueue waits for. Default: nothing.
    pub durability: Durability,
    /// The key that secrets are encrypted with.
    pub secret_key: Option<SecretKey>,
    /// Further keys that secrets may have been encrypted with, while the key is being rotated.
    pub other_secret_keys: Vec<SecretKey>,
    /// Wikis whose queues are worked in place.
    pub mediawiki: Vec<MediaWikiOptions>,
    /// Drupal queues that are worked in place.
    pub drupal: Vec<DrupalOptions>,
}

impl Default for ClientOptions {
    fn default() -> Self {
        Self {
            prefix: "jobcell".into(),
            payload_limit: ByteSize::mib(8),
            idempotency_window: Duration::from_secs(24 * 3600),
            kept_versions: 5,
            durability: Durability::default(),
            secret_key: None,
            other_secret_keys: Vec::new(),
            mediawiki: Vec::new(),
            drupal: Vec::new(),
        }
    }
}

impl ClientOptions {
    pub(crate) fn validate(&self) -> Result<()> {
        if !is_plain_name(&self.prefix) {
            return Err(Error::invalid("key prefix", &self.prefix, PLAIN_NAME_RULE));
        }
        if self.payload_limit > ByteSize::mib(256) {
            return Err(Error::invalid(
                "payload limit",
                &self.payload_limit.to_string(),
                "use at most 256 MiB",
            ));
        }
        if !(2..=100).contains(&self.kept_versions) {
            return Err(Error::invalid(
                "number of versions to keep",
                &self.kept_versions.to_string(),
                "use 2 to 100",
            ));
        }
        self.durability.validate()?;
        check_duration("idempotency window", self.idempotency_window, Duration::from_millis(1))
    }
}
