//! `deploy`.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, Result};
use axum::http::Method;
use bytesize::ByteSize;
use clap::Args;
use humantime::{format_duration, parse_duration};
use jobcell_api::wire;
use jobcell_queue::JobType;

use crate::{
    api_client::{ApiClient, route},
    input,
    output::{self, Raw},
};

/// The limits of one attempt.
#[derive(Args)]
pub(super) struct AttemptLimits {
    /// How long an attempt may take [default: 30s]
    #[arg(long, value_name = "DUR", value_parser = parse_duration)]
    pub(super) timeout: Option<Duration>,

    /// How much memory an attempt may use [default: 128MiB]
    #[arg(long, value_name = "SIZE")]
    pub(super) memory: Option<ByteSize>,
}

#[derive(Args)]
#[command(
    after_help = "A deploy replaces every setting: one that is not given goes back to its default.\n\n\
    Example:\n  jobcell deploy thumbnail.wasm --type thumbnail --memory 256MiB --timeout 10s"
)]
pub(crate) struct Deploy {
    /// The component
    #[arg(value_name = "FILE.wasm")]
    file: PathBuf,

    /// The job type that it is to run
    #[arg(long = "type", value_name = "TYPE")]
    job_type: JobType,

    #[command(flatten)]
    limits: AttemptLimits,

    /// Attempts before a job is abandoned [default: 5]
    #[arg(long, value_name = "N")]
    max_attempts: Option<u32>,

    /// The delay before the first retry; it doubles with each further one [default: 1s]
    #[arg(long, value_name = "DUR", value_parser = parse_duration)]
    backoff: Option<Duration>,

    /// Where the doubling stops [default: 1h]
    #[arg(long, value_name = "DUR", value_parser = parse_duration)]
    max_backoff: Option<Duration>,

    /// How many results to keep [default: 1000]
    #[arg(long, value_name = "N")]
    keep_results: Option<u32>,

    /// How long to keep a result [default: 1d]
    #[arg(long, value_name = "DUR", value_parser = parse_duration)]
    keep_results_for: Option<Duration>,

    /// How long to keep an abandoned job [default: 7d]
    #[arg(long, value_name = "DUR", value_parser = parse_duration)]
    keep_abandoned_for: Option<Duration>,

    /// Give it MediaWiki's and Drupal's jobs in PHP's own serialization, not as JSON
    #[arg(long)]
    raw_php: bool,
}

impl Deploy {
    pub(super) async fn run(self, api: &ApiClient, json: bool) -> Result<()> {
        let component =
            input::read_file(&self.file, ByteSize(api.limits().await?.component_bytes), "component")?;
        let options = wire::HandlerOptions {
            timeout: self.limits.timeout,
            memory: self.limits.memory,
            max_attempts: self.max_attempts,
            backoff: self.backoff,
            max_backoff: self.max_backoff,
            keep_results: self.keep_results,
            keep_results_for: self.keep_results_for,
            keep_abandoned_for: self.keep_abandoned_for,
            raw_php: self.raw_php,
        };
        let reply: Raw = api
            .send(Method::PUT, &route(&["handlers", self.job_type.as_str()], options)?, component.into())
            .await
            .with_context(|| format!("cannot deploy {}", self.file.display()))?;
        output::reply(json, &reply, |handler: wire::Handler| {
            format!(
                "deployed {} (component {:.12}, {} and {} an attempt, {})",
                handler.job_type,
                handler.digest,
                format_duration(handler.timeout),
                ByteSize(handler.memory_bytes),
                output::count(handler.policy.max_attempts.into(), "attempt"),
            )
        })
    }
}
