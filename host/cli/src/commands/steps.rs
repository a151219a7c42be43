//! `signal` and `migrate`.

use std::ffi::OsString;

use anyhow::Result;
use axum::http::Method;
use bytesize::ByteSize;
use clap::Args;
use jobcell_api::wire;
use jobcell_queue::{JobId, JobType, details};

use crate::{
    api_client::{ApiClient, route},
    terminal::{
        input,
        output::{self, Raw},
    },
};

#[derive(Args)]
#[command(
    after_help = "A signal that comes early is kept.\n\nExample:\n  jobcell signal ID approved '{\"by\": \"ada\"}'"
)]
pub(crate) struct Signal {
    /// The run's id
    id: JobId,

    /// The name that it waits for
    #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
    name: String,

    /// The payload itself, @FILE, or - for stdin [default: empty]
    #[arg(allow_negative_numbers = true)]
    payload: Option<OsString>,

    /// Drop it if the run has lately had a signal with this key
    #[arg(long, value_name = "KEY")]
    idempotency_key: Option<String>,
}

impl Signal {
    pub(super) async fn run(self, api: &ApiClient, json: bool) -> Result<()> {
        let payload = input::payload(self.payload, ByteSize(details::Signal::MAX_PAYLOAD_BYTES as u64))?;
        let query = wire::SignalQuery { idempotency_key: self.idempotency_key };
        let path = route(&["jobs", self.id.as_str(), "signals", &self.name], query)?;
        let reply: Raw = api.send(Method::POST, &path, payload.into()).await?;
        output::reply(json, &reply, |wire::Signalled { duplicate }| match duplicate {
            true => "a duplicate: the run has had a signal with this key".into(),
            false => format!("sent {}", self.name),
        })
    }
}

#[derive(Args)]
#[command(
    after_help = "Each run's journal is replayed on the current version, with no I/O. It is moved if the code gets \
    to all its steps.\n\nExample:\n  jobcell migrate fulfil --dry-run"
)]
pub(crate) struct Migrate {
    /// The job type
    #[arg(value_name = "TYPE")]
    job_type: JobType,

    /// Only say which runs could be moved
    #[arg(long)]
    dry_run: bool,
}

impl Migrate {
    pub(super) async fn run(self, api: &ApiClient, json: bool) -> Result<()> {
        let (mut cursor, mut moved, mut left) = (None, 0, 0);
        let verb = if self.dry_run { "would move" } else { "moved" };
        loop {
            let query = wire::MigrateQuery { dry_run: self.dry_run, cursor };
            let path = route(&["queues", self.job_type.as_str(), "migrate"], query)?;
            let page: wire::Items<Raw> = output::parse(&api.call(Method::POST, &path).await?)?;
            for item in &page.items {
                output::reply(json, item, |wire::Migrated { id, version, reason, .. }| {
                    *if reason.is_some() { &mut left } else { &mut moved } += 1;
                    reason.map_or(format!("{verb} {id}"), |reason| {
                        format!("{id} stays on version {version}: {reason}")
                    })
                })?;
            }
            cursor = page.next;
            if cursor.is_none() {
                break;
            }
        }
        match (moved, left) {
            _ if json => {}
            (0, 0) => output::note(format!("no {} run is on another version", self.job_type)),
            _ => output::note(format!("{verb} {} of {}", moved, output::count(moved + left, "run"))),
        }
        Ok(())
    }
}
