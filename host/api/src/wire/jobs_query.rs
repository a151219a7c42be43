//! Which jobs to list. The flags of `jobs`, the query parameters and OpenAPI all come from here.

use jiff::Timestamp;
use jobcell_queue as queue;
use serde::{Deserialize, Serialize};
use utoipa::IntoParams;

#[derive(Debug, Clone, clap::Args, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct JobsQuery {
    /// ready, delayed, waiting, claimed, done, abandoned, cancelled, superseded or expired [default: all]
    #[arg(long)]
    pub state: Option<queue::State>,

    /// Only those of this batch
    #[arg(long, value_name = "ID")]
    #[param(value_type = Option<String>)]
    pub batch: Option<queue::BatchId>,

    /// Only those with this order key
    #[arg(long, value_name = "KEY")]
    pub order_key: Option<String>,

    /// Only those with this order, de-duplication, debounce or idempotency key, or this root
    #[arg(long)]
    pub key: Option<String>,

    /// Only those whose payload, result or errors have this text, in capitals or not
    #[arg(long)]
    pub text: Option<String>,

    /// Only those whose last failure had this cause
    #[arg(long)]
    #[param(value_type = Option<String>)]
    pub cause: Option<queue::Cause>,

    /// Only those enqueued at this time or later, such as 2026-12-25T09:30:00Z
    #[arg(long, value_name = "TIME", value_parser = super::parse_time)]
    #[param(value_type = Option<String>)]
    pub since: Option<Timestamp>,

    /// Only those enqueued before this time
    #[arg(long, value_name = "TIME", value_parser = super::parse_time)]
    #[param(value_type = Option<String>)]
    pub until: Option<Timestamp>,

    /// Only in this wiki or Drupal site [default: in every queue of the type]
    #[arg(long, value_name = "NAME")]
    pub source: Option<String>,

    /// Go on where an earlier listing has stopped. Over HTTP, this is the `next` of the page before
    #[arg(long)]
    pub cursor: Option<String>,

    /// The most jobs to list [default: 100, or all with --json]. Over HTTP, a page has at most 500
    #[arg(long, value_name = "N")]
    pub limit: Option<usize>,

    /// Give their payloads too
    #[arg(long, requires = "json")]
    #[serde(default)]
    #[param(required = false)]
    pub payload: bool,
}

impl JobsQuery {
    /// Whether the daemon must read each job to choose it.
    pub fn is_search(&self) -> bool {
        self.key.is_some()
            || self.text.is_some()
            || self.cause.is_some()
            || self.since.or(self.until).is_some()
    }

    /// It leaves out what Redis has chosen by: the state, the batch and the order key.
    pub(crate) fn matches(&self, job: &queue::Job) -> bool {
        let info = &job.info;
        let keys = [&info.order_key, &info.dedup, &info.debounce, &info.idempotency_key, &info.root];
        let has_text = |text: &String| {
            let (text, errors) = (text.to_lowercase(), job.failures.iter().map(|it| it.message.as_bytes()));
            let data = [&job.payload, &job.kept_payload, &job.result].into_iter().flatten().map(|it| &it[..]);
            data.chain(errors).any(|bytes| contains(bytes, &text))
        };
        self.since.is_none_or(|since| job.enqueued_at.is_some_and(|at| since <= at))
            && self.until.is_none_or(|until| job.enqueued_at.is_some_and(|at| at < until))
            && self.cause.is_none_or(|cause| job.failures.last().is_some_and(|it| it.cause == cause))
            && (self.key.is_none() || keys.contains(&&self.key))
            && self.text.as_ref().is_none_or(has_text)
    }
}

/// JSON is searched without its optional escapes too, because many encoders write `ü` as `\u00fc`.
fn contains(data: &[u8], lowercase_text: &str) -> bool {
    let has_text = |data: &str| data.to_lowercase().contains(lowercase_text);
    let unescaped = || serde_json::from_slice::<serde_json::Value>(data).map(|json| json.to_string());
    has_text(&String::from_utf8_lossy(data))
        || data.contains(&b'\\') && unescaped().is_ok_and(|json| has_text(&json))
}
