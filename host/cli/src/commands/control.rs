//! `retry`, `promote`, `cancel`, `purge`, `pause` and `resume`.

use anyhow::{Context, Result};
use axum::http::Method;
use clap::{ArgGroup, Args};
use jobcell_api::wire;
use jobcell_queue::{BatchId, JobId, JobType};

use crate::{
    api_client::{ApiClient, route},
    terminal::output,
};

#[derive(Args)]
#[command(group(ArgGroup::new("which").args(["id", "job_type", "batch"]).multiple(true).required(true)))]
#[command(
    after_help = "Examples:\n  jobcell retry --type send-mail --cause timeout --newer-than 2h --dry-run\n  jobcell retry --batch ID\n  \
    jobcell promote --type send-mail\n  jobcell cancel --type send-mail --order-key customer-7\n  jobcell cancel ID"
)]
pub(crate) struct OneOrMany {
    /// The id of one job
    #[arg(conflicts_with_all = ["Selection", "job_type"])]
    id: Option<JobId>,

    /// The jobs of this type
    #[arg(long = "type", value_name = "TYPE")]
    job_type: Option<JobType>,

    #[command(flatten)]
    selection: wire::Selection,
}

#[derive(Args)]
#[command(mut_arg("state", |state| state.required_unless_present_any(["batch", "order_key"])))]
#[command(
    after_help = "Example:\n  jobcell purge --type send-mail --state abandoned --older-than 3d --dry-run"
)]
pub(crate) struct Purge {
    /// The jobs' type
    #[arg(long = "type", value_name = "TYPE", required_unless_present = "batch")]
    job_type: Option<JobType>,

    #[command(flatten)]
    selection: wire::Selection,
}

/// The last segment of its routes, and the field of their reply.
pub(super) type Verb = (&'static str, &'static str);

impl OneOrMany {
    pub(super) async fn run(self, verb: Verb, api: &ApiClient, json: bool) -> Result<()> {
        let Some(id) = self.id else {
            return apply(self.selection, self.job_type, verb, api, json).await;
        };
        let reply = api.call(Method::POST, &route(&["jobs", id.as_str(), verb.0], ())?).await?;
        output::reply(json, &reply, |_: serde_json::Value| format!("{} 1 job", verb.1))
    }
}

impl Purge {
    pub(super) async fn run(self, api: &ApiClient, json: bool) -> Result<()> {
        apply(self.selection, self.job_type, ("purge", "purged"), api, json).await
    }
}

/// The first segments of a route that acts on many jobs.
pub(super) fn type_or_batch<'a>(
    job_type: Option<&'a JobType>,
    batch: Option<&'a BatchId>,
) -> Result<[&'a str; 2]> {
    let of_type = job_type.map(|job_type| ["queues", job_type.as_str()]);
    of_type.or(batch.map(|id| ["batches", id.as_str()])).context("name a type or a batch")
}

async fn apply(
    selection: wire::Selection,
    job_type: Option<JobType>,
    (verb, done): Verb,
    api: &ApiClient,
    json: bool,
) -> Result<()> {
    let dry_run = selection.dry_run;
    let [kind, name] = type_or_batch(job_type.as_ref(), selection.batch.as_ref())?;
    let reply = api.call(Method::POST, &route(&[kind, name, verb], &selection)?).await?;
    output::reply(json, &reply, |reply: serde_json::Value| {
        let jobs = output::count(reply[done].as_u64().unwrap_or_default(), "job");
        if dry_run { format!("would {verb} {jobs}") } else { format!("{done} {jobs}") }
    })
}

#[derive(Args)]
#[command(group(ArgGroup::new("which").required(true)))]
pub(crate) struct Pausable {
    /// The job type
    #[arg(value_name = "TYPE", group = "which")]
    job_type: Option<JobType>,

    /// The whole tenant. That is apart from its types' own pauses
    #[arg(long, group = "which")]
    all: bool,
}

impl Pausable {
    pub(super) async fn run(self, (verb, done): Verb, api: &ApiClient, json: bool) -> Result<()> {
        let path = match &self.job_type {
            Some(job_type) => route(&["queues", job_type.as_str(), verb], ())?,
            None => route(&[verb], ())?,
        };
        let what = self.job_type.as_ref().map_or("the tenant", JobType::as_str);
        output::reply(json, &api.call(Method::POST, &path).await?, |it: wire::Paused| {
            match it.tenant_paused {
                true => format!("{done} {what}, but its jobs still wait for `jobcell resume --all`"),
                false => format!("{done} {what}"),
            }
        })
    }
}
