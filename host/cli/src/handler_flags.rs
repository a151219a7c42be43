//! A handler's settings: both the flags of `deploy`, and the table `[handler]` of a manifest.

use std::time::Duration;

use anyhow::Result;
use bytesize::ByteSize;
use clap::Args;
use humantime::parse_duration;
use jobcell_api::wire;
use jobcell_queue::Rate;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[derive(Args, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct HandlerFlags {
    /// How long an attempt may take [default: 30s]
    #[arg(long, value_name = "DUR", value_parser = parse_duration)]
    #[serde(with = "humantime_serde")]
    pub(crate) timeout: Option<Duration>,

    /// How much memory an attempt may use [default: 128MiB]
    #[arg(long, value_name = "SIZE")]
    #[serde(serialize_with = "wire::exact_size")]
    pub(crate) memory: Option<ByteSize>,

    /// Let it send requests to this origin, such as https://api.example.com. Repeat it for more
    #[arg(long, value_name = "ORIGIN")]
    pub(crate) allow_http: Option<Vec<String>>,

    /// Let it use its tenant's state
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    pub(crate) allow_state: Option<bool>,

    /// Let it enqueue child jobs
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    pub(crate) allow_children: Option<bool>,

    /// Keep its instances between jobs. That is faster, but a job can see what an earlier one left
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    pub(crate) reuse: Option<bool>,

    /// Record its failed attempts, for `export` and `replay`
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    pub(crate) record: Option<bool>,

    /// Have `logs` show every attempt, and not only those that print or fail
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    pub(crate) log_all: Option<bool>,

    /// Give it MediaWiki's and Drupal's jobs in PHP's own serialization, not as JSON
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    pub(crate) raw_php: Option<bool>,

    /// Attempts before a job is abandoned [default: 5]
    #[arg(long, value_name = "N")]
    pub(crate) max_attempts: Option<u32>,

    /// The delay before the first retry; it doubles with each further one [default: 1s]
    #[arg(long, value_name = "DUR", value_parser = parse_duration)]
    #[serde(with = "humantime_serde")]
    pub(crate) backoff: Option<Duration>,

    /// Where the doubling stops [default: 1h]
    #[arg(long, value_name = "DUR", value_parser = parse_duration)]
    #[serde(with = "humantime_serde")]
    pub(crate) max_backoff: Option<Duration>,

    /// How many of its jobs may run at once over all daemons, or `none` [default: none]
    #[arg(long, value_name = "N")]
    pub(crate) concurrency: Option<wire::Limit<u32>>,

    /// How many may start in any one period over all daemons, such as 100/1m, or `none` [default: none]
    #[arg(long, value_name = "N/DUR")]
    pub(crate) rate: Option<wire::Limit<Rate>>,

    /// Abandon a job that snoozes when it is older than this [default: 30d]
    #[arg(long, value_name = "DUR", value_parser = parse_duration)]
    #[serde(with = "humantime_serde")]
    pub(crate) max_snooze_age: Option<Duration>,

    /// How many results to keep [default: 1000]
    #[arg(long, value_name = "N")]
    pub(crate) keep_results: Option<u32>,

    /// How long to keep a result [default: 1d]
    #[arg(long, value_name = "DUR", value_parser = parse_duration)]
    #[serde(with = "humantime_serde")]
    pub(crate) keep_results_for: Option<Duration>,

    /// How long to keep an abandoned job [default: 7d]
    #[arg(long, value_name = "DUR", value_parser = parse_duration)]
    #[serde(with = "humantime_serde")]
    pub(crate) keep_abandoned_for: Option<Duration>,
}

impl HandlerFlags {
    /// These, and the manifest's where none is given.
    pub(crate) fn over(&self, manifest: &Self) -> Result<Self> {
        let mut merged = manifest.given()?;
        merged.extend(self.given()?);
        Ok(serde_json::from_value(merged.into())?)
    }

    /// The API has the same names.
    pub(crate) fn options(&self, all_tenants: bool) -> Result<wire::HandlerOptions> {
        let options = serde_json::from_value(Self { allow_http: None, ..self.clone() }.given()?.into())?;
        Ok(wire::HandlerOptions {
            all_tenants,
            allow_http: self.allow_http.as_ref().map(|origins| origins.join(",")),
            ..options
        })
    }

    fn given(&self) -> Result<Map<String, Value>> {
        let mut fields: Map<_, _> = serde_json::from_value(serde_json::to_value(self)?)?;
        fields.retain(|_, value| !value.is_null());
        Ok(fields)
    }
}
