//! `usage` and `audit`.

use std::time::Duration;

use anyhow::Result;
use axum::http::Method;
use bytes::Bytes;
use bytesize::ByteSize;
use clap::Args;
use jiff::civil::Date;
use jobcell_api::wire;

use crate::{
    api_client::{ApiClient, route},
    terminal::output,
};

#[derive(Args)]
pub(crate) struct Usage {
    /// The first day, in UTC, such as 2026-12-01
    #[arg(long, value_name = "DAY")]
    from: Option<Date>,

    /// The last day
    #[arg(long, value_name = "DAY")]
    to: Option<Date>,

    /// Print CSV
    #[arg(long, conflicts_with = "json")]
    csv: bool,
}

impl Usage {
    pub(super) async fn run(self, api: &ApiClient, json: bool) -> Result<()> {
        let route = route(
            &["usage"],
            wire::UsageQuery { from: self.from, to: self.to, csv: self.csv, ..Default::default() },
        )?;
        if self.csv {
            return output::result(&api.exchange(Method::GET, &route, Bytes::new()).await?);
        }
        output::listing(json, api.pages(&route).await?, &USAGE_HEADER, usage_row)
    }
}

pub(super) const USAGE_HEADER: [&str; 11] = [
    "DAY",
    "TENANT",
    "TYPE",
    "JOBS",
    "ATTEMPTS",
    "CPU",
    "SLOT TIME",
    "PEAK MEMORY",
    "PEAK STORED",
    "SENT",
    "RECEIVED",
];

pub(super) fn usage_row(it: wire::Usage) -> Vec<String> {
    let times = [it.cpu_us, it.slot_us].map(|us| format!("{:.3?}", Duration::from_micros(us)));
    let sizes = [it.peak_memory_bytes, it.peak_stored_bytes, it.http_sent_bytes, it.http_received_bytes];
    [it.day.to_string(), it.tenant, it.job_type, it.jobs.to_string(), it.attempts.to_string()]
        .into_iter()
        .chain(times)
        .chain(sizes.map(|bytes| ByteSize(bytes).to_string()))
        .collect()
}

pub(super) async fn audit(api: &ApiClient, json: bool) -> Result<()> {
    let row = |it: wire::AuditEntry| {
        vec![it.at.unwrap_or_default(), it.token.unwrap_or("(none)".into()), it.action, it.subject]
    };
    output::listing(json, api.all(&["audit"]).await?, &["TIME", "TOKEN", "ACTION", "SUBJECT"], row)
}
