//! `enqueue`.

use std::{ffi::OsString, path::PathBuf, time::Duration};

use anyhow::{Context, Result, bail};
use axum::http::{Method, StatusCode};
use bytesize::ByteSize;
use clap::Args;
use jiff::Timestamp;
use jobcell_api::wire;
use jobcell_queue::{Enqueued, JobId, JobType, State};

use super::enqueue_lines;
use crate::{
    api_client::{ApiClient, Refusal, route},
    input,
    output::{self, Raw},
    report,
};

/// After this long, `--wait` looks whether anything could ever run the job.
const FIRST_WAIT: Duration = Duration::from_secs(1);
const LATER_WAITS: Duration = Duration::from_secs(30);

#[derive(Args)]
#[command(after_help = "Examples:\n  \
    jobcell enqueue send-mail '{\"user\": 7}' --delay 10m\n  \
    jobcell enqueue thumbnail @photo.jpg --wait > small.png\n  \
    jobcell enqueue send-mail --jsonl users.jsonl")]
pub(crate) struct Enqueue {
    /// The job type
    #[arg(value_name = "TYPE")]
    job_type: JobType,

    /// The payload itself, @FILE, or - for stdin [default: empty]
    #[arg(allow_negative_numbers = true)]
    payload: Option<OsString>,

    /// A job for each line of this JSON Lines file, or of stdin for -
    #[arg(long, value_name = "FILE", conflicts_with_all = ["payload", "wait", "dedup"])]
    jsonl: Option<PathBuf>,

    /// Put it in the queue of this wiki or Drupal site of the config file. The payload is then JSON
    #[arg(long, value_name = "NAME")]
    source: Option<String>,

    /// Run it no sooner than this from now
    #[arg(long, value_name = "DUR", value_parser = humantime::parse_duration)]
    delay: Option<Duration>,

    /// Drop it while a job with the same key waits
    #[arg(long, value_name = "KEY")]
    dedup: Option<String>,

    /// Drop it if this key was used within a day, even by a job that is done. With --jsonl, each line's
    /// key is KEY:LINE, so the same command can be run again
    #[arg(long, value_name = "KEY")]
    idempotency_key: Option<String>,

    /// Make it a root: this type's older jobs with the same signature are skipped
    #[arg(long, value_name = "SIGNATURE")]
    root: Option<String>,

    /// The root's time, such as 2026-12-25T09:30:00Z [default: now]
    #[arg(long, value_name = "TIME", requires = "root")]
    root_time: Option<Timestamp>,

    /// It belongs to the root, and makes no job be skipped
    #[arg(long, requires = "root")]
    leaf: bool,

    /// Wait for the job to end, and print its result
    #[arg(long)]
    wait: bool,
}

impl Enqueue {
    pub(super) async fn run(self, api: &ApiClient, json: bool) -> Result<()> {
        let limit = ByteSize(api.limits().await?.payload_bytes);
        let options = wire::NewJob {
            source: self.source,
            delay: self.delay,
            dedup: self.dedup,
            idempotency_key: self.idempotency_key,
            root: self.root,
            root_time: self.root_time,
            leaf: self.leaf,
            awaited: self.wait,
            ..wire::NewJob::default()
        };
        if let Some(file) = &self.jsonl {
            return enqueue_lines::run(api, &self.job_type, file, options, limit, json).await;
        }

        let payload = input::payload(self.payload, limit)?;
        let route = route(&["queues", self.job_type.as_str(), "jobs"], options)?;
        let reply: Raw = api.send(Method::POST, &route, payload.into()).await?;
        let Enqueued { id, duplicate, .. } = output::parse(&reply)?;
        if duplicate && !json {
            output::note(format!("a duplicate: job {id} stands for it"));
        }
        if !self.wait {
            return if json { output::line(reply) } else { output::line(id) };
        }
        let ended = wait(api, &self.job_type, &id).await;
        print_ending(
            &ended.with_context(|| format!("job {id} was accepted, but its result cannot be had"))?,
            json,
        )
    }
}

async fn wait(api: &ApiClient, job_type: &JobType, id: &JobId) -> Result<Raw> {
    let mut patience = FIRST_WAIT;
    loop {
        let query = wire::JobQuery { wait: Some(patience), payload: false };
        let reply: Raw = api.get(&route(&["jobs", id.as_str()], query)?).await?;
        if output::parse::<wire::Job>(&reply)?.state.parse().is_ok_and(State::has_ended) {
            return Ok(reply);
        }
        if std::mem::replace(&mut patience, LATER_WAITS) == FIRST_WAIT {
            let handler = api.get::<Raw>(&route(&["handlers", job_type.as_str()], ())?).await;
            if handler.is_err_and(|error| Refusal::is(&error, StatusCode::NOT_FOUND)) {
                output::note(format!("job {id} is waiting for a handler: none is deployed for `{job_type}`"));
            }
        }
    }
}

fn print_ending(reply: &Raw, json: bool) -> Result<()> {
    let job: wire::Job = output::parse(reply)?;
    if json {
        output::line(reply)?;
    }
    match (job.result.bytes(), job.failures.last()) {
        (Some(_), _) if json => Ok(()),
        (Some(result), _) => output::result(&result),
        (None, Some(failure)) if job.state == State::Abandoned.as_str() => {
            bail!("job {} was abandoned at attempt {} {}", job.id, job.attempts, report::failure(failure))
        }
        (None, _) => bail!("job {} ended without a result: it is {}", job.id, job.state),
    }
}
