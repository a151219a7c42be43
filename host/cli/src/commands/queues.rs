//! `status`, `check` and `queue`.

use anyhow::{Result, ensure};
use axum::http::Method;
use clap::Subcommand;
use jobcell_api::wire;
use jobcell_queue::JobType;

use crate::{
    api_client::{ApiClient, route},
    terminal::output::{self, Raw},
};

/// So many failures in a row, as on the dashboard.
const FAILING: u64 = 3;

pub(super) async fn status(api: &ApiClient, json: bool) -> Result<()> {
    let queues: wire::Items<Raw> = api.all(&["queues"]).await?;
    if queues.items.is_empty() && !json {
        output::note("there are no queues yet; `jobcell deploy` or `jobcell enqueue` makes one");
        return Ok(());
    }
    let row = |status: wire::QueueStatus| {
        let counts =
            [status.ready, status.delayed, status.waiting, status.claimed, status.abandoned, status.done];
        let oldest = status.oldest_ready_ms.map(|ms| format!("{}s", ms / 1000));
        let handler = format!("{:.12}", status.handler.as_deref().unwrap_or("none"))
            + if status.paused { " (paused)" } else { "" }
            + if status.suspended { " (suspended)" } else { "" }
            + if status.excluded { " (no daemon takes it)" } else { "" }
            + if status.failures_in_a_row >= FAILING { " (failing)" } else { "" };
        [status.queue.tenant.clone(), status.queue.qualified_type()]
            .into_iter()
            .chain(counts.map(|count| count.to_string()))
            .chain([oldest.unwrap_or_default(), handler])
            .collect()
    };
    output::listing(
        json,
        queues,
        &[
            "TENANT",
            "TYPE",
            "READY",
            "DELAYED",
            "WAITING",
            "CLAIMED",
            "ABANDONED",
            "DONE",
            "OLDEST",
            "HANDLER",
        ],
        row,
    )
}

pub(super) async fn check(api: &ApiClient, json: bool) -> Result<()> {
    let checks: wire::Items<Raw> = api.all(&["check"]).await?;
    let mut broken = 0;
    let mut printed = Ok(());
    for item in &checks.items {
        let wire::QueueCheck { queue, findings } = output::parse(item)?;
        broken += u64::from(!findings.is_empty());
        printed = printed.and_then(|()| match json {
            true => output::line(item),
            false => findings.iter().try_for_each(|finding| output::line(format!("{queue}: {finding}"))),
        });
    }
    ensure!(
        broken == 0,
        "an invariant is broken in {}\nhelp: find what else writes to or evicts jobcell's keys; docs/internals/keys.md describes them",
        output::count(broken, "queue")
    );
    printed?;
    if json {
        Ok(())
    } else {
        output::line(format!(
            "checked {}: no invariant is broken",
            output::count(checks.items.len() as u64, "queue")
        ))
    }
}

#[derive(Subcommand)]
pub(crate) enum QueueCommand {
    /// Delete all of a job type's jobs, running ones too, and its results. The handler stays
    Delete {
        /// The job type
        #[arg(value_name = "TYPE")]
        job_type: JobType,

        /// The queue in this wiki or Drupal site, instead of jobcell's own
        #[arg(long, value_name = "NAME")]
        source: Option<String>,
    },
}

impl QueueCommand {
    pub(super) async fn run(self, api: &ApiClient, json: bool) -> Result<()> {
        let Self::Delete { job_type, source } = self;
        let reply: Raw = api
            .call(Method::DELETE, &route(&["queues", job_type.as_str()], wire::SourceQuery { source })?)
            .await?;
        output::reply(json, &reply, |it: wire::Deleted| {
            format!("deleted {}", output::count(it.deleted, "job"))
        })
    }
}
