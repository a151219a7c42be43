//! `deploy` and `handler`.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, Result};
use axum::http::Method;
use bytesize::ByteSize;
use clap::{Args, Subcommand};
use humantime::{format_duration, parse_duration};
use jobcell_api::wire;
use jobcell_queue::JobType;

use crate::{
    api_client::{ApiClient, route},
    input,
    output::{self, Raw},
    report,
};

/// What one attempt may use.
#[derive(Args)]
pub(super) struct AttemptFlags {
    /// How long an attempt may take [default: 30s]
    #[arg(long, value_name = "DUR", value_parser = parse_duration)]
    pub(super) timeout: Option<Duration>,

    /// How much memory an attempt may use [default: 128MiB]
    #[arg(long, value_name = "SIZE")]
    pub(super) memory: Option<ByteSize>,

    /// Let it send requests to this origin, such as https://api.example.com. Repeat it for more
    #[arg(long, value_name = "ORIGIN")]
    pub(super) allow_http: Option<Vec<String>>,
}

#[derive(Args)]
pub(crate) struct HandlerFlags {
    #[command(flatten)]
    attempt: AttemptFlags,

    /// Let it use its tenant's state
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    allow_state: Option<bool>,

    /// Let it enqueue child jobs
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    allow_children: Option<bool>,

    /// Keep its instances between jobs. That is faster, but a job can see what an earlier one left
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    reuse: Option<bool>,

    /// Give it MediaWiki's and Drupal's jobs in PHP's own serialization, not as JSON
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    raw_php: Option<bool>,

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
}

impl HandlerFlags {
    fn route(self, job_type: &JobType, all_tenants: bool) -> Result<String> {
        let options = wire::HandlerOptions {
            all_tenants,
            timeout: self.attempt.timeout,
            memory: self.attempt.memory,
            max_attempts: self.max_attempts,
            backoff: self.backoff,
            max_backoff: self.max_backoff,
            keep_results: self.keep_results,
            keep_results_for: self.keep_results_for,
            keep_abandoned_for: self.keep_abandoned_for,
            raw_php: self.raw_php,
            reuse: self.reuse,
            allow_state: self.allow_state,
            allow_children: self.allow_children,
            allow_http: self.attempt.allow_http.map(|origins| origins.join(",")),
        };
        route(&["handlers", job_type.as_str()], options)
    }
}

#[derive(Args)]
#[command(after_help = "A deploy replaces every setting: one that is not given goes back to its default. \
    Config values and secrets stay.\n\n\
    Example:\n  jobcell deploy thumbnail.wasm --type thumbnail --memory 256MiB --timeout 10s")]
pub(crate) struct Deploy {
    /// The component
    #[arg(value_name = "FILE.wasm")]
    file: PathBuf,

    /// The job type that it is to run
    #[arg(long = "type", value_name = "TYPE")]
    job_type: JobType,

    /// Make it the handler of every tenant that has none of its own for the type
    #[arg(long)]
    all_tenants: bool,

    #[command(flatten)]
    flags: HandlerFlags,
}

impl Deploy {
    pub(super) async fn run(self, api: &ApiClient, json: bool) -> Result<()> {
        let component =
            input::read_file(&self.file, ByteSize(api.limits().await?.component_bytes), "component")?;
        let deployed = api
            .send(Method::PUT, &self.flags.route(&self.job_type, self.all_tenants)?, component.into())
            .await;
        let reply: Raw = deployed.with_context(|| format!("cannot deploy {}", self.file.display()))?;
        output::reply(json, &reply, |handler: wire::Handler| {
            format!("deployed {} (component {:.12}, {})", handler.job_type, handler.digest, limits(&handler))
        })
    }
}

#[derive(Subcommand)]
pub(crate) enum HandlerCommand {
    /// Show a handler's settings, config values and the names of its secrets
    Show(Named),
    /// Change the settings that are given, without a new component
    Set {
        #[command(flatten)]
        named: Named,
        #[command(flatten)]
        flags: Box<HandlerFlags>,
    },
    /// Remove a handler, with its config values and secrets. Its jobs wait
    Remove(Named),
}

#[derive(Args)]
pub(crate) struct Named {
    /// The job type
    #[arg(value_name = "TYPE")]
    job_type: JobType,

    /// The handler that serves every tenant
    #[arg(long)]
    all_tenants: bool,
}

impl HandlerCommand {
    pub(super) async fn run(self, api: &ApiClient, json: bool) -> Result<()> {
        let path = |named: &Named| {
            route(
                &["handlers", named.job_type.as_str()],
                wire::HandlerQuery { all_tenants: named.all_tenants },
            )
        };
        match self {
            Self::Show(named) => output::reply(json, &api.get::<Raw>(&path(&named)?).await?, describe),
            Self::Set { named, flags } => output::reply(
                json,
                &api.call(Method::PATCH, &flags.route(&named.job_type, named.all_tenants)?).await?,
                describe,
            ),
            Self::Remove(named) => {
                let reply = api.call(Method::DELETE, &path(&named)?).await?;
                output::reply(json, &reply, |_: wire::Deleted| {
                    format!("removed the handler of {}", named.job_type)
                })
            }
        }
    }
}

fn limits(handler: &wire::Handler) -> String {
    let attempts = output::count(handler.policy.max_attempts.into(), "attempt");
    format!(
        "{} and {} an attempt, {attempts}",
        format_duration(handler.timeout),
        ByteSize(handler.memory_bytes)
    )
}

fn describe(handler: wire::Handler) -> String {
    let lines = |lines: Vec<String>| Some(lines.join("\n")).filter(|text| !text.is_empty());
    let switches = [
        ("--all-tenants", handler.all_tenants),
        ("--reuse", handler.reuse),
        ("--allow-state", handler.allow_state),
        ("--allow-children", handler.allow_children),
        ("--raw-php", handler.policy.raw_php),
    ];
    let secret = |(name, secret): (&String, &wire::SecretInfo)| {
        let header = secret
            .header
            .as_ref()
            .zip(secret.origin.as_ref())
            .map(|(header, origin)| format!(", as {header} to {origin}"));
        format!("{name} (key {}{})", secret.key_id, header.unwrap_or_default())
    };
    let policy = &handler.policy;
    let [backoff, max_backoff, results, abandoned] =
        [policy.backoff, policy.max_backoff, policy.keep_results_for, policy.keep_abandoned_for]
            .map(format_duration);
    report::fields(&[
        ("type", Some(handler.job_type.clone())),
        ("component", Some(handler.digest.clone())),
        ("deployed", Some(handler.deployed_at.clone())),
        ("limits", Some(limits(&handler))),
        ("backoff", Some(format!("{backoff} to {max_backoff}"))),
        (
            "keeps",
            Some(format!("{} results for {results}, abandoned jobs for {abandoned}", policy.keep_results)),
        ),
        (
            "flags",
            lines(switches.iter().filter(|(_, is_on)| *is_on).map(|(flag, _)| (*flag).into()).collect()),
        ),
        ("http", lines(handler.allow_http.clone())),
        ("config", lines(handler.config.iter().map(|(name, value)| format!("{name} = {value}")).collect())),
        ("secrets", lines(handler.secrets.iter().map(secret).collect())),
    ])
}
