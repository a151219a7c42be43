//! `enqueue`.

use std::{collections::BTreeMap, ffi::OsString, path::PathBuf, time::Duration};

use anyhow::{Context, Result, bail};
use axum::http::Method;
use base64::prelude::{BASE64_STANDARD, Engine};
use bytesize::ByteSize;
use clap::Args;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use jobcell_api::wire;
use jobcell_queue::{
    Enqueued, JobId, JobType, State,
    details::{FileId, FileName},
};
use jobcell_worker::printable;

use super::enqueue_lines;
use crate::{
    api_client::{ApiClient, route},
    terminal::{
        file_flag::FileFlags,
        input,
        output::{self, Raw},
        report,
    },
    transfer,
};

/// How often `--wait` looks at the job's progress. The first time, it also looks whether anything could run the job.
const WAIT: Duration = Duration::from_secs(1);

#[derive(Args)]
#[command(after_help = "Examples:\n  \
    jobcell enqueue send-mail '{\"user\": 7}' --delay 10m\n  \
    jobcell enqueue thumbnail @photo.jpg --wait > small.png\n  \
    jobcell enqueue resize --file photo.jpg --file logo.png=assets/logo-v2.png\n  \
    jobcell enqueue send-mail --jsonl users.jsonl")]
pub(crate) struct Enqueue {
    /// The job type
    #[arg(value_name = "TYPE")]
    job_type: JobType,

    /// The payload itself, @FILE, or - for stdin [default: empty]
    #[arg(allow_negative_numbers = true)]
    payload: Option<OsString>,

    /// A job for each line of this JSON Lines file, or of stdin for -. With --idempotency-key, each line's
    /// key is KEY:LINE, so the same command can be run again
    #[arg(long, value_name = "FILE", conflicts_with_all = ["payload", "wait", "dedup", "debounce", "files"])]
    jsonl: Option<PathBuf>,

    #[command(flatten)]
    files: FileFlags,

    #[command(flatten)]
    options: wire::NewJob,

    /// Wait for the job to end, and print its result
    #[arg(long)]
    wait: bool,
}

impl Enqueue {
    pub(super) async fn run(self, api: &ApiClient, json: bool) -> Result<()> {
        let limits = api.limits().await?;
        let limit = ByteSize(limits.payload_bytes);
        let options = wire::NewJob { awaited: self.wait, ..self.options };
        if let Some(file) = &self.jsonl {
            return enqueue_lines::run(api, &self.job_type, file, options, limit, json).await;
        }

        let payload = input::payload(self.payload, limit)?;
        let files = transfer::upload(api, self.files.files()?, &limits).await?;
        let reply = send(api, &self.job_type, options, payload, files).await?;
        let Enqueued { id, duplicate, no_handler, .. } = output::parse(&reply)?;
        if duplicate && !json {
            output::note(format!("a duplicate: job {id} stands for it"));
        }
        if no_handler && (self.wait || !json) {
            output::note(format!(
                "job {id} is waiting for a handler: none is deployed for `{}`",
                self.job_type
            ));
        }
        if !self.wait {
            return if json { output::line(reply) } else { output::line(id) };
        }
        let ended = wait(api, &id).await;
        print_ending(
            &ended.with_context(|| format!("job {id} was accepted, but its result cannot be had"))?,
            json,
        )
    }
}

async fn send(
    api: &ApiClient,
    job_type: &JobType,
    mut options: wire::NewJob,
    payload: Vec<u8>,
    files: BTreeMap<FileName, FileId>,
) -> Result<Raw> {
    if files.is_empty() {
        return api
            .send(Method::POST, &route(&["queues", job_type.as_str(), "jobs"], options)?, payload.into())
            .await;
    }
    // A thousand names do not fit into a query.
    let query = wire::SourceQuery { source: options.source.take() };
    let job =
        wire::NewJob { payload_base64: Some(BASE64_STANDARD.encode(payload)), files: Some(files), ..options };
    let mut reply: wire::Items<Raw> =
        api.post(&route(&["queues", job_type.as_str(), "jobs", "bulk"], query)?, &[job]).await?;
    reply.items.pop().context("the reply names no job")
}

pub(super) async fn wait(api: &ApiClient, id: &JobId) -> Result<Raw> {
    let mut is_first = true;
    let mut shown = None;
    let bar = ProgressBar::new(100)
        .with_style(ProgressStyle::with_template("{bar:30} {pos}% {wide_msg}")?)
        .with_finish(ProgressFinish::AndClear);
    loop {
        let query = wire::JobQuery { wait: Some(WAIT), payload: false, steps: None };
        let reply: Raw = api.get(&route(&["jobs", id.as_str()], query)?).await?;
        let job: wire::Job = output::parse(&reply)?;
        if job.state.parse().is_ok_and(State::has_ended) {
            return Ok(reply);
        }
        if let Some(progress) =
            job.progress.filter(|progress| shown.replace(progress.clone()).as_ref() != Some(progress))
        {
            let message = printable(&progress.message).replace('\n', " ");
            if bar.is_hidden() {
                output::note(format!("{}% {message}", progress.percent));
            }
            bar.set_position(progress.percent.into());
            bar.set_message(message);
        }
        if std::mem::take(&mut is_first) {
            note_obstacles(api, id).await;
        }
    }
}

/// Says what would keep the job waiting until somebody acts. The enqueue's reply has said if that is a handler.
async fn note_obstacles(api: &ApiClient, id: &JobId) {
    let why = async { api.get::<wire::Why>(&route(&["jobs", id.as_str(), "why"], ())?).await };
    for reason in why.await.into_iter().flat_map(|why| why.reasons) {
        if ["no-daemon", "placement", "broken-handler", "paused", "suspended"].contains(&reason.code.as_str())
        {
            output::note(format!("job {id} is waiting: {}", printable(&reason.message)));
        }
    }
}

fn print_ending(reply: &Raw, json: bool) -> Result<()> {
    let job: wire::Job = output::parse(reply)?;
    if json {
        output::line(reply)?;
    }
    if !job.output_files.is_empty() && !json {
        let files = output::count(job.output_files.len() as u64, "file");
        output::note(format!("it wrote {files}; `jobcell download {} -o DIR` saves them", job.id));
    }
    match (job.result.bytes(), job.failures.last()) {
        (Some(_), _) if json => Ok(()),
        (Some(result), _) => output::result(&result),
        (None, _) if job.result_omitted => {
            bail!("job {} is done, but its result was {}", job.id, report::RESULT_OMITTED)
        }
        (None, Some(failure)) if job.state == State::Abandoned.as_str() => {
            bail!("job {} was abandoned at attempt {} {}", job.id, job.attempts, report::failure(failure))
        }
        (None, _) => bail!("job {} ended without a result: it is {}", job.id, job.state),
    }
}
