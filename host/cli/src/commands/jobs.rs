//! `job`, `jobs` and `backlogs`.

use anyhow::{Context, Result};
use clap::Args;
use jobcell_api::wire;
use jobcell_queue::{JobId, JobType};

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

    #[command(flatten)]
    query: wire::JobsQuery,
}

impl List {
    pub(super) async fn run(self, api: &ApiClient, json: bool) -> Result<()> {
        let Self { job_type, mut query } = self;
        let mut left = query.limit.unwrap_or(if json { usize::MAX } else { TABLE_ROWS });
        let (batch, has_limit) = (query.batch.clone(), query.limit.is_some());
        let [kind, name] = type_or_batch(job_type.as_ref(), batch.as_ref())?;
        let (mut rows, mut has_found) = (Vec::new(), false);
        while left > 0 {
            query.limit = Some(left);
            let page: wire::Items<Raw> = api.get(&route(&[kind, name, "jobs"], &query)?).await?;
            for item in page.items.iter().take(left) {
                match json {
                    true => output::line(item)?,
                    // A search can take long, so what it finds is shown at once.
                    false if query.is_search() => {
                        output::line(row(&output::parse(item)?).join("  ").trim_end())?
                    }
                    false => rows.push(row(&output::parse(item)?)),
                }
                has_found = true;
            }
            left = left.saturating_sub(page.items.len());
            query.cursor = page.next;
            if query.cursor.is_none() {
                break;
            }
        }

        if !rows.is_empty() {
            output::table(&["ID", "STATE", "ATTEMPTS", "ENQUEUED", "LAST FAILURE"], rows)?;
        }
        let is_filtered = batch.is_some() || query.order_key.is_some() || query.is_search();
        match (query.cursor, job_type.zip(query.state)) {
            _ if json => {}
            (Some(cursor), _) if has_limit => output::note(format!("to go on, add --cursor {cursor}")),
            (Some(cursor), _) => {
                output::note(format!("there may be more; --limit lists them, and --cursor {cursor} goes on"))
            }
            _ if has_found => {}
            (_, Some((job_type, state))) if !is_filtered => {
                output::note(format!("no {job_type} job is {state}"))
            }
            _ => output::note("no job matches"),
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
