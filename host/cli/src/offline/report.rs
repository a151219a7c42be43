//! What came of an attempt, for people and as JSON.

use std::{collections::BTreeMap, time::Duration};

use anyhow::{Context, Result, bail};
use bytesize::ByteSize;
use humantime::format_duration;
use jiff::Timestamp;
use jobcell_api::wire;
use jobcell_queue::internal::check_file_names;
use jobcell_sandbox::{
    Batches, Effects, Limits, LocalFile, Outcome, Verdict, Write, journal::StepSummary, replay::Blob,
    sha256_of,
};
use jobcell_worker::stored_failure;
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::terminal::{output, report};

#[derive(Serialize)]
pub(crate) struct Report {
    /// `done`, `snoozed` or `failed`.
    outcome: &'static str,
    #[serde(flatten)]
    result: wire::JobResult,
    failures: Vec<wire::Failure>,
    log: String,
    children: Vec<Child>,
    #[serde(skip_serializing_if = "Batches::is_empty")]
    batches: Batches,
    state: Vec<StateWrite>,
    /// For each key of the state that is to expire, after how long.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    state_expires_in_ms: BTreeMap<String, u64>,
    output_files: Vec<OutputFile>,
    #[serde(skip_serializing_if = "Option::is_none")]
    steps: Option<Vec<wire::Step>>,
    cpu_ms: f64,
    peak_memory_bytes: u64,
    timeout_ms: u128,
    memory_bytes: u64,
    /// How it ended, unless it is done.
    #[serde(skip)]
    pub(crate) problem: Option<String>,
}

#[derive(Serialize)]
struct OutputFile {
    name: String,
    size: u64,
    sha256: String,
}

#[derive(Serialize)]
struct Child {
    #[serde(rename = "type")]
    job_type: String,
    payload: Blob,
    delay_ms: u128,
    /// Those that are set.
    #[serde(flatten)]
    options: Map<String, Value>,
}

impl From<jobcell_sandbox::Child> for Child {
    fn from(child: jobcell_sandbox::Child) -> Self {
        let ((debounce, max_wait), (follow_up, data)) = (child.debounce.unzip(), child.follow_up.unzip());
        let files = Vec::from_iter(child.files.iter().map(|(name, _)| name));
        let ms = |duration: Option<Duration>| duration.map(|it| it.as_millis() as u64);
        let options = [
            ("id", json!(child.id)),
            ("at", json!(child.at_ms.and_then(|ms| Timestamp::from_millisecond(ms.try_into().ok()?).ok()))),
            ("batch", json!(child.batch)),
            ("dedup", json!(child.dedup)),
            ("debounce", json!(debounce)),
            ("max_wait_ms", json!(ms(max_wait.flatten()))),
            ("idempotency_key", json!(child.idempotency_key)),
            ("priority", json!(child.priority.filter(|it| it != "normal"))),
            ("order_key", json!(child.order_key)),
            ("expires_in_ms", json!(ms(child.expires_in))),
            ("follow_up", json!(follow_up)),
            ("follow_up_data", json!(data.flatten())),
            ("join_batch", json!(child.joins_batch.then_some(true))),
            ("files", json!(Some(files).filter(|files| !files.is_empty()))),
        ];
        let options = options
            .into_iter()
            .filter(|(_, value)| !value.is_null())
            .map(|(name, value)| (name.into(), value));
        Self {
            job_type: child.job_type,
            payload: child.payload,
            delay_ms: child.delay.as_millis(),
            options: options.collect(),
        }
    }
}

#[derive(Serialize)]
struct StateWrite {
    key: String,
    #[serde(flatten)]
    change: Change,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Change {
    Set(Option<Blob>),
    Add(i64),
}

impl Report {
    pub(crate) fn new(
        outcome: Outcome,
        steps: Option<Vec<StepSummary>>,
        written: &[LocalFile],
        limits: &Limits,
    ) -> Result<Self> {
        let names = written.iter().map(|file| file.name.parse()).collect::<Result<Vec<_>, _>>();
        names
            .and_then(|names| check_file_names(&names))
            .context("what the handler wrote to /out could not be kept")?;
        let describe = |it: &LocalFile| {
            Ok(OutputFile { name: it.name.clone(), size: it.size, sha256: sha256_of(&it.path)? })
        };
        let Outcome { verdict, effects, output: log, busy, peak_memory, .. } = outcome;
        let mut failures = Vec::new();
        let (outcome, result) = match verdict {
            Verdict::Done(result) => ("done", Ok(result)),
            Verdict::Snoozed { message, delay } if delay.is_zero() && steps.is_some() => {
                ("snoozed", Err(format!("the run cannot go on: {message}")))
            }
            Verdict::Snoozed { message, delay } => (
                "snoozed",
                Err(format!("the handler asked to run again in {}: {message}", format_duration(delay))),
            ),
            Verdict::Failed(failure) => {
                failures.push(wire::Failure { attempt: 1, ..stored_failure(failure, log.clone()).into() });
                ("failed", Err(format!("the attempt failed {}", report::failure(&failures[0]))))
            }
            Verdict::NotRun(reason) => bail!("cannot start the handler: {reason}"),
        };
        let Effects { writes, expiries, children, batches, .. } =
            if result.is_ok() || steps.is_some() { effects } else { Effects::default() };
        let state = writes.into_iter().map(|(key, write)| match write {
            Write::Set(value) => StateWrite { key, change: Change::Set(value.map(Blob)) },
            Write::Add(amount) => StateWrite { key, change: Change::Add(amount) },
        });
        Ok(Self {
            outcome,
            result: wire::JobResult::new(result.as_deref().ok()),
            failures,
            log,
            children: children.into_iter().map(Child::from).collect(),
            batches,
            state: state.collect(),
            state_expires_in_ms: expiries
                .into_iter()
                .map(|(key, after)| (key, after.as_millis() as u64))
                .collect(),
            output_files: written.iter().map(describe).collect::<Result<_>>()?,
            steps: steps.map(|steps| wire::Step::list(steps, Vec::new(), false)),
            cpu_ms: busy.as_micros() as f64 / 1000.0,
            peak_memory_bytes: peak_memory.as_u64(),
            timeout_ms: limits.timeout.as_millis(),
            memory_bytes: limits.memory.as_u64(),
            problem: result.err(),
        })
    }

    /// The first way in which another play of the same run has ended otherwise.
    pub(crate) fn difference(&self, other: &Self) -> Option<String> {
        let parts = |report: &Self| {
            let steps = report
                .steps
                .iter()
                .flatten()
                .map(|it| (format!("the step `{}`", it.name), json!([it.state, it.result])));
            let children = Vec::from_iter(report.children.iter().map(|it| (&it.job_type, &it.payload)));
            let whole = [
                ("the outcome", json!(report.outcome)),
                ("the result", json!(report.result)),
                ("the state", json!(report.state)),
                ("the children", json!(children)),
                ("what is in /out", json!(report.output_files)),
            ];
            Vec::from_iter(steps.chain(whole.map(|(what, value)| (what.into(), value))))
        };
        let ((what, before), (other_what, after)) =
            parts(self).into_iter().zip(parts(other)).find(|(one, other)| one != other)?;
        Some(match what == other_what {
            true => format!(
                "{what} is {:.500}, and without crashes it is {:.500}",
                after.to_string(),
                before.to_string()
            ),
            false => format!("{other_what} comes in place of {what}"),
        })
    }

    /// The result goes to stdout, and the rest to stderr. It fails unless the attempt is done.
    pub(crate) fn print(self) -> Result<()> {
        if self.failures.is_empty() && !self.log.is_empty() {
            output::note(self.log.trim_end_matches('\n'));
        }
        let children = self.children.iter().map(|Child { job_type, payload, delay_ms, options }| {
            let delay = if *delay_ms > 0 {
                format!(" after {}", format_duration(Duration::from_millis(*delay_ms as u64)))
            } else {
                String::new()
            };
            let options: String = options.iter().map(|(name, value)| format!(", {name} {value}")).collect();
            format!("{job_type} {payload}{delay}{options}")
        });
        let state = self.state.iter().map(|StateWrite { key, change }| match change {
            Change::Set(Some(value)) => format!("{key} = {value}"),
            Change::Set(None) => format!("{key} is deleted"),
            Change::Add(amount) => format!("{key} += {amount}"),
        });
        let expiries = self
            .state_expires_in_ms
            .iter()
            .map(|(key, &ms)| format!("{key} in {}", format_duration(Duration::from_millis(ms))));
        let created = self.batches.created.iter().map(|batch| {
            let follow_ups = [("follow-up", &batch.follow_up), ("on success", &batch.on_success)].into_iter();
            let follow_ups: String = follow_ups
                .filter_map(|(kind, job_type)| Some(format!(", {kind} {}", job_type.as_ref()?)))
                .collect();
            format!("creates {}{follow_ups}", batch.id)
        });
        let batches =
            Vec::from_iter(created.chain(self.batches.sealed.iter().map(|id| format!("seals {id}"))));
        let timeout = format_duration(Duration::from_millis(self.timeout_ms as u64));
        output::note(report::fields(&[
            ("steps", report::steps(self.steps.as_deref().unwrap_or_default())),
            ("children", report::listed(children)),
            ("batches", report::listed(batches.into_iter())),
            ("state", report::listed(state)),
            ("expires", report::listed(expiries)),
            ("output", report::listed(self.output_files.iter().map(|it| report::file(&it.name, it.size)))),
            ("cpu", Some(format!("{:.2} ms of {timeout}", self.cpu_ms))),
            (
                "memory",
                Some(format!("{} of {}", ByteSize(self.peak_memory_bytes), ByteSize(self.memory_bytes))),
            ),
        ]));
        self.result.bytes().map_or(Ok(()), |result| output::result(&result))?;
        self.verdict()
    }

    pub(crate) fn verdict(self) -> Result<()> {
        self.problem.map_or(Ok(()), |problem| Err(anyhow::Error::msg(problem)))
    }
}
