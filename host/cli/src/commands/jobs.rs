//! `job`, `jobs` and `backlogs`.

use anyhow::{Context, Result};
use clap::Args;
use jobcell_api::wire;
use jobcell_queue::{BatchId, JobId, JobType, State};

use super::control::type_or_batch;
use crate::{
    api_client::{ApiClient, route},
    terminal::{
        output::{self, Raw},
        report,
    },
};

/// How many jobs a table shows, unless asked for more.
const TABLE_ROWS: usize = 100;

#[derive(Args)]
pub(crate) struct Show {
    /// The job's id
    #[arg(required_unless_present = "idempotency_key", conflicts_with_all = ["idempotency_key", "job_type"])]
    id: Option<JobId>,

    /// Find it by the key that it was enqueued with
    #[arg(long, value_name = "KEY", requires = "job_type")]
    idempotency_key: Option<String>,

    /// Its type, with --idempotency-key
    #[arg(long = "type", value_name = "TYPE")]
    job_type: Option<JobType>,

    /// Show its payload too
    #[arg(long)]
    payload: bool,

    /// Print its result's bytes and nothing else
    #[arg(long, conflicts_with = "payload")]
    result: bool,
}

impl Show {
    pub(super) async fn run(self, api: &ApiClient, json: bool) -> Result<()> {
        let id = match self.job_type.zip(self.idempotency_key) {
            Some((job_type, key)) => {
                api.get::<wire::Found>(&route(&["queues", job_type.as_str(), "idempotency-keys", &key], ())?)
                    .await?
                    .id
            }
            None => self.id.context("name a job")?.to_string(),
        };
        let query = wire::JobQuery { wait: None, payload: self.payload, steps: None };
        let reply: Raw = api.get(&route(&["jobs", &id], query)?).await?;
        if !self.result {
            return output::reply(json, &reply, |job| report::job(&job));
        }
        let job: wire::Job = output::parse(&reply)?;
        output::result(
            &job.result
                .bytes()
                .with_context(|| format!("job {} has no result: it is {}", job.id, job.state))?,
        )
    }
}

#[derive(Args)]
pub(crate) struct List {
    /// The job type
    #[arg(long = "type", value_name = "TYPE", required_unless_present = "batch")]
    job_type: Option<JobType>,

    /// ready, delayed, waiting, claimed, done, abandoned, cancelled, superseded or expired [default: all]
    #[arg(long)]
    state: Option<State>,

    /// Only those of this batch
    #[arg(long, value_name = "ID")]
    batch: Option<BatchId>,

    /// Only those with this order key
    #[arg(long, value_name = "KEY")]
    order_key: Option<String>,

    /// Only in this wiki or Drupal site [default: in every queue of the type]
    #[arg(long, value_name = "NAME")]
    source: Option<String>,

    /// The most jobs to list [default: 100, or all with --json]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,

    /// Give their payloads too
    #[arg(long, requires = "json")]
    payload: bool,
}

impl List {
    pub(super) async fn run(self, api: &ApiClient, json: bool) -> Result<()> {
        let mut left = self.limit.unwrap_or(if json { usize::MAX } else { TABLE_ROWS });
        let [kind, name] = type_or_batch(self.job_type.as_ref(), self.batch.as_ref())?;
        let mut cursor = None;
        let mut rows = Vec::new();
        while left > 0 {
            let query = wire::JobsQuery {
                state: self.state,
                batch: self.batch.clone(),
                order_key: self.order_key.clone(),
                source: self.source.clone(),
                cursor,
                limit: Some(left),
                payload: self.payload,
            };
            let page: wire::Items<Raw> = api.get(&route(&[kind, name, "jobs"], query)?).await?;
            for item in page.items.iter().take(left) {
                if json { output::line(item)? } else { rows.push(row(&output::parse(item)?)) }
            }
            left = left.saturating_sub(page.items.len());
            cursor = page.next;
            if cursor.is_none() {
                break;
            }
        }

        if !rows.is_empty() {
            output::table(&["ID", "STATE", "ATTEMPTS", "ENQUEUED", "LAST FAILURE"], rows)?;
            if left == 0 && self.limit.is_none() {
                output::note("there may be more; --limit lists them");
            }
        } else if !json {
            match (&self.job_type, self.state, self.batch.is_some() || self.order_key.is_some()) {
                (Some(job_type), Some(state), false) => output::note(format!("no {job_type} job is {state}")),
                _ => output::note("no job matches"),
            }
        }
        Ok(())
    }
}

fn row(job: &wire::Job) -> Vec<String> {
    vec![
        job.id.clone(),
        job.state.clone(),
        job.attempts.to_string(),
        job.enqueued_at.clone().unwrap_or_default(),
        report::last_failure(job),
    ]
}

#[derive(Args)]
pub(crate) struct Backlogs {
    /// The job type
    #[arg(long = "type", value_name = "TYPE")]
    job_type: JobType,

    /// The most keys to list, up to 1000 [default: 20]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
}

impl Backlogs {
    pub(super) async fn run(self, api: &ApiClient, json: bool) -> Result<()> {
        let path =
            route(&["queues", self.job_type.as_str(), "backlogs"], wire::BacklogQuery { limit: self.limit })?;
        let backlogs: wire::Items<Raw> = api.get(&path).await?;
        if backlogs.items.is_empty() && !json {
            output::note(format!("no {} job with an order key is still to run", self.job_type));
            return Ok(());
        }
        let row = |wire::Backlog { order_key, jobs, first, .. }| {
            let failure = report::last_failure(&first);
            vec![order_key.unwrap_or("(unknown)".into()), jobs.to_string(), first.id, first.state, failure]
        };
        output::listing(json, backlogs, &["ORDER KEY", "JOBS", "FIRST JOB", "STATE", "LAST FAILURE"], row)
    }
}
