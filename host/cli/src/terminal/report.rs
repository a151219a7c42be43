//! Jobs and failures, for people to read.

use bytesize::ByteSize;
use jobcell_api::wire::{Failure, Job, Step};

const PREVIEW_CHARS: usize = 2000;

/// How many lines of a list a person is shown.
const LISTED: usize = 20;

pub(crate) const RESULT_OMITTED: &str = "not kept, because the tenant was past its --max-stored";

pub(crate) fn job(job: &Job) -> String {
    let result = job.result.bytes().map(|bytes| match str::from_utf8(&bytes) {
        Ok(text) => preview(text, "; `--result` prints all of it"),
        Err(_) => format!("{} bytes that are not text; `--result` prints them", bytes.len()),
    });
    let binary_payload =
        || job.payload_base64.as_ref().map(|_| "not text; `--json` gives it in base64".to_owned());
    let fields = [
        ("id", Some(job.id.clone())),
        ("tenant", Some(job.queue.tenant.clone())),
        ("type", Some(job.queue.job_type.clone())),
        ("source", job.queue.source.clone()),
        ("state", Some(job.state.clone())),
        ("progress", job.progress.as_ref().map(|it| format!("{}% {}", it.percent, it.message))),
        ("priority", Some(job.priority.clone()).filter(|priority| priority != "normal")),
        ("order key", job.order_key.clone()),
        ("dedup", job.dedup.clone()),
        ("debounce", job.debounce.clone()),
        ("key", job.idempotency_key.as_ref().map(|key| format!("{key} (for idempotency)"))),
        ("root", job.root.clone()),
        ("parent", job.parent.clone()),
        ("batch", job.batch.clone()),
        ("schedule", job.schedule.clone()),
        ("tick", job.tick.clone()),
        ("follow-up", job.follow_up.clone()),
        ("trace", job.traceparent.clone()),
        ("version", job.version.map(|number| number.to_string())),
        ("attempts", Some(job.attempts.to_string())),
        ("enqueued", job.enqueued_at.clone()),
        ("due", job.due_at.clone()),
        ("deadline", job.deadline.clone()),
        ("started", job.started_at.clone()),
        ("finished", job.finished_at.clone()),
        ("payload", job.payload.as_deref().map(|text| preview(text, "")).or_else(binary_payload)),
        ("files", listed(job.files.iter().map(|it| file(&it.name, it.size)))),
        ("result", if job.result_omitted { Some(RESULT_OMITTED.into()) } else { result }),
        ("output", listed(job.output_files.iter().map(|it| file(&it.name, it.size)))),
        ("steps", steps(job.steps.as_deref().unwrap_or_default())),
        (
            "signals",
            listed(
                job.signals
                    .as_deref()
                    .unwrap_or_default()
                    .iter()
                    .map(|name| format!("{} (not taken)", first_line(name.as_bytes()))),
            ),
        ),
    ];
    let failures = job.failures.iter().map(|it| format!("\n\nattempt {} failed {}", it.attempt, failure(it)));
    self::fields(&fields) + &failures.collect::<String>()
}

/// A line for each or, of many, for the first and the last ones.
pub(crate) fn steps(steps: &[Step]) -> Option<String> {
    let (first, rest) = steps.split_at(steps.len().min(LISTED));
    let (skipped, last) = rest.split_at(rest.len().saturating_sub(LISTED));
    let name = |step: &Step| first_line(step.name.as_bytes());
    let width = first.iter().chain(last).map(|step| name(step).chars().count()).max()?;
    let line = |step: &Step| {
        format!("{:width$}  {:5}  {:8}  {}", name(step), step.kind, step.state, step_detail(step))
            .trim_end()
            .to_owned()
    };
    let gap = (!skipped.is_empty()).then(|| format!("… {} more; --json gives all", skipped.len()));
    Some(Vec::from_iter(first.iter().map(line).chain(gap).chain(last.iter().map(line))).join("\n"))
}

fn step_detail(step: &Step) -> String {
    let result = match (&step.result, step.result_base64.is_some() || step.result_omitted) {
        (Some(text), _) => Some(first_line(text.as_bytes())),
        (None, true) => Some("(too long, or not text)".into()),
        (None, false) => (step.kind == "wait" && step.state == "done").then(|| "(timed out)".into()),
    };
    let children = step.children.as_ref().filter(|_| step.state == "waiting");
    let parts = [
        result.filter(|text| !text.is_empty()),
        step.failure.as_ref().map(|it| format!("{}: {}", it.cause, first_line(it.message.as_bytes()))),
        children.map(|it| format!("{} of {} {} done", it.done, it.total, it.job_type)),
        step.due_at.as_ref().map(|time| format!("until {time}")),
        (step.attempts > 1).then(|| format!("({} attempts)", step.attempts)),
    ];
    Vec::from_iter(parts.into_iter().flatten()).join(" ")
}

pub(crate) fn file(name: &str, size: u64) -> String {
    format!("{name} ({})", ByteSize(size))
}

pub(crate) fn listed(lines: impl ExactSizeIterator<Item = String>) -> Option<String> {
    let more = lines
        .len()
        .checked_sub(LISTED)
        .filter(|&more| more > 0)
        .map(|more| format!("and {more} more; --json gives all"));
    lines.take(LISTED).chain(more).reduce(|text, line| text + "\n" + &line)
}

/// A line for each name that has a value.
pub(crate) fn fields(fields: &[(&str, Option<String>)]) -> String {
    let width = fields
        .iter()
        .filter(|(_, value)| value.is_some())
        .map(|(name, _)| name.len() + 1)
        .fold(10, usize::max);
    let lines = fields
        .iter()
        .filter_map(|(name, value)| Some(format!("{name:<width$}{}", hang(value.as_ref()?, width))));
    lines.collect::<Vec<_>>().join("\n")
}

/// Begins with the cause in brackets. What the guest wrote is indented, so that it cannot pass for ours.
pub(crate) fn failure(failure: &Failure) -> String {
    let mut text = format!("({}): {}", failure.cause, hang(&failure.message, 4));
    for (title, body) in [("output", &failure.log), ("backtrace", &failure.backtrace)] {
        if !body.trim().is_empty() {
            text += &format!("\n  {title}:\n    {}", hang(body.trim_start_matches('\n'), 4));
        }
    }
    text
}

/// One line on the job's last failure.
pub(crate) fn last_failure(job: &Job) -> String {
    let summary =
        |failure: &Failure| format!("{}: {}", failure.cause, first_line(failure.message.as_bytes()));
    job.failures.last().map(summary).unwrap_or_default()
}

/// For a cell of a table.
pub(crate) fn first_line(bytes: &[u8]) -> String {
    let Ok(text) = str::from_utf8(bytes) else { return format!("({} bytes that are not text)", bytes.len()) };
    let line = text.lines().next().unwrap_or_default();
    format!("{line:.100}{}", if line.chars().count() > 100 { "…" } else { "" })
}

fn preview(text: &str, help: &str) -> String {
    match text.char_indices().nth(PREVIEW_CHARS) {
        Some((end, _)) => format!("{}… ({} bytes{help})", &text[..end], text.len()),
        None => text.to_owned(),
    }
}

fn hang(text: &str, indent: usize) -> String {
    text.trim_end_matches('\n').replace('\n', &format!("\n{:indent$}", ""))
}
