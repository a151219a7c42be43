//! `batch`.

use anyhow::Result;
use axum::http::Method;
use clap::Subcommand;
use jobcell_api::wire;
use jobcell_queue::BatchId;

use crate::{
    api_client::{ApiClient, route},
    terminal::{output, report},
};

#[derive(Subcommand)]
#[command(after_help = "Example:\n  \
    batch=$(jobcell batch create --follow-up send-report)\n  \
    jobcell enqueue render --jsonl pages.jsonl --batch $batch\n  \
    jobcell batch seal $batch")]
pub(crate) enum BatchCommand {
    /// Begin a batch, and print its id
    Create(wire::NewBatch),
    /// Say that producers will add no more jobs
    Seal {
        /// The batch's id
        id: BatchId,
    },
    /// Show how far a batch has got
    Show {
        /// The batch's id
        id: BatchId,
    },
    /// List the batches, newest first
    List,
    /// List what its jobs have returned. Only a batch with a follow-up keeps that
    Results {
        /// The batch's id
        id: BatchId,
    },
    /// List its jobs that have ended without succeeding
    Failures {
        /// The batch's id
        id: BatchId,
    },
    /// Delete a finished batch, with its list of results and failures. Its jobs stay
    Delete {
        /// The batch's id
        id: BatchId,
    },
}

impl BatchCommand {
    pub(super) async fn run(self, api: &ApiClient, json: bool) -> Result<()> {
        match self {
            Self::Create(batch) => {
                let reply = api.call(Method::POST, &route(&["batches"], batch)?).await?;
                output::reply(json, &reply, |batch: wire::Batch| batch.id)
            }
            Self::Seal { id } => output::reply(
                json,
                &api.call(Method::POST, &route(&["batches", id.as_str(), "seal"], ())?).await?,
                describe,
            ),
            Self::Show { id } => output::reply(
                json,
                &api.call(Method::GET, &route(&["batches", id.as_str()], ())?).await?,
                describe,
            ),
            Self::Results { id } => {
                let row = |it: wire::BatchResult| {
                    vec![
                        it.id,
                        it.result
                            .bytes()
                            .map_or("(no longer kept)".into(), |bytes| report::first_line(&bytes)),
                    ]
                };
                let results = api.all(&["batches", id.as_str(), "results"]).await?;
                if results.items.is_empty() && !json {
                    output::note(
                        "it has no results; a batch keeps them only if it has a follow-up, and none that is empty",
                    );
                    return Ok(());
                }
                output::listing(json, results, &["ID", "RESULT"], row)
            }
            Self::Failures { id } => {
                let row = |it: wire::BatchFailure| {
                    let message = report::first_line(it.message.unwrap_or_default().as_bytes());
                    vec![it.id, it.state, it.cause.unwrap_or_default(), message]
                };
                let header = ["ID", "STATE", "CAUSE", "MESSAGE"];
                output::listing(json, api.all(&["batches", id.as_str(), "failures"]).await?, &header, row)
            }
            Self::Delete { id } => {
                let reply = api.call(Method::DELETE, &route(&["batches", id.as_str()], ())?).await?;
                output::reply(json, &reply, |_: wire::Deleted| format!("deleted the batch {id}"))
            }
            Self::List => {
                let row = |it: wire::Batch| {
                    let counts =
                        [it.total, it.pending, it.succeeded, it.failed].map(|count| count.to_string());
                    [[it.id.clone(), state(&it).into()].as_slice(), &counts].concat()
                };
                output::listing(
                    json,
                    api.all(&["batches"]).await?,
                    &["ID", "STATE", "TOTAL", "PENDING", "SUCCEEDED", "FAILED"],
                    row,
                )
            }
        }
    }
}

fn state(batch: &wire::Batch) -> &'static str {
    match (batch.sealed, &batch.finished_at) {
        (_, Some(_)) => "finished",
        (true, None) => "sealed",
        (false, None) => "open",
    }
}

fn describe(batch: wire::Batch) -> String {
    let wire::Batch { total, pending, succeeded, failed, .. } = batch;
    let has_succeeded = batch.finished_at.is_some() && failed == 0;
    report::fields(&[
        ("id", Some(batch.id.clone())),
        ("state", Some(state(&batch).into())),
        ("jobs", Some(format!("{total}: {succeeded} succeeded, {failed} failed, {pending} pending"))),
        ("created", batch.created_at),
        ("finished", batch.finished_at),
        ("follow-up", batch.follow_up),
        (
            "on success",
            batch.on_success.map(|id| if has_succeeded { id } else { id + " (not enqueued yet)" }),
        ),
    ])
}
