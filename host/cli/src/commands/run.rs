//! `run`.

use std::{ffi::OsString, path::PathBuf, sync::Arc};

use anyhow::{Context, Result, bail};
use clap::Args;
use jobcell_api::wire;
use jobcell_queue::Policy;
use jobcell_sandbox::{Access, Attempt, Grants, HttpAccess, Outcome, Sandbox, Standalone, Verdict};
use jobcell_worker::stored_failure;
use serde::Serialize;

use super::handlers::AttemptFlags;
use crate::{input, output, report, settings::Settings};

#[derive(Args)]
#[command(after_help = "Example:\n  jobcell run thumbnail.wasm @photo.jpg > small.png")]
pub(crate) struct Run {
    /// The component
    #[arg(value_name = "FILE.wasm")]
    file: PathBuf,

    /// The payload itself, @FILE, or - for stdin [default: empty]
    #[arg(allow_negative_numbers = true)]
    payload: Option<OsString>,

    #[command(flatten)]
    flags: AttemptFlags,
}

#[derive(Serialize)]
struct Report<'a> {
    /// `done`, `snoozed` or `failed`.
    outcome: &'static str,
    #[serde(flatten)]
    result: wire::JobResult,
    failures: &'a [wire::Failure],
    log: &'a str,
    cpu_ms: f64,
    peak_memory_bytes: u64,
}

impl Run {
    pub(super) async fn run(self, settings: &Settings) -> Result<()> {
        let limits = settings.limits.attempt.with(self.flags.timeout, self.flags.memory)?;
        let component = input::read_file(&self.file, settings.limits.component, "component")?;
        let payload = input::payload(self.payload, settings.client.payload_limit)?;

        let sandbox = Sandbox::new(settings.sandbox_options(1)?)?;
        let loaded = sandbox.load(component.into(), "", &limits).await;
        let guest = loaded.with_context(|| format!("cannot run {}", self.file.display()))?;
        let attempt = Attempt {
            id: "local".into(),
            tenant: settings.tenant.clone().unwrap_or_default().as_str().into(),
            job_type: self.file.file_stem().unwrap_or_default().to_string_lossy().into(),
            number: 1,
            max_attempts: Policy::default().max_attempts,
        };
        let origins =
            self.flags.allow_http.iter().flatten().map(|origin| origin.parse()).collect::<Result<_, _>>()?;
        let http = HttpAccess::new(origins, true, None);
        // The state is empty and nothing is stored, so there is nothing to withhold.
        let grants =
            Grants { limits, http, state: Access::Granted, children: Access::Granted, ..Grants::default() };
        print(
            guest.run(attempt, &payload, &Arc::new(grants), Arc::new(Standalone), None).await,
            settings.json,
        )
    }
}

fn print(Outcome { verdict, output: log, busy, peak_memory, .. }: Outcome, json: bool) -> Result<()> {
    let mut failures = Vec::new();
    let (outcome, result) = match verdict {
        Verdict::Done(result) => ("done", Ok(result)),
        Verdict::Snoozed { message, delay } => (
            "snoozed",
            Err(format!(
                "the handler asked to run again in {}: {message}",
                humantime::format_duration(delay)
            )),
        ),
        Verdict::Failed(failure) => {
            failures.push(wire::Failure { attempt: 1, ..stored_failure(failure, log.clone()).into() });
            ("failed", Err(format!("the attempt failed {}", report::failure(&failures[0]))))
        }
        Verdict::NotRun(reason) => bail!("cannot start the handler: {reason}"),
    };

    if json {
        output::json(&Report {
            outcome,
            result: wire::JobResult::new(result.as_deref().ok()),
            failures: &failures,
            log: &log,
            cpu_ms: busy.as_micros() as f64 / 1000.0,
            peak_memory_bytes: peak_memory.as_u64(),
        })?;
    } else if failures.is_empty() && !log.is_empty() {
        output::note(log.trim_end_matches('\n'));
    }
    let result = result.map_err(anyhow::Error::msg)?;
    if json { Ok(()) } else { output::result(&result) }
}
