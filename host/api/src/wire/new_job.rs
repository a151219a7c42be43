//! The options of a job. The flags of `enqueue`, the query parameters, the bulk JSON and OpenAPI all come from here.

use std::{collections::BTreeMap, time::Duration};

use bytes::Bytes;
use humantime::parse_duration;
use jiff::Timestamp;
use jobcell_queue::{
    self as queue, BatchId, FollowUp, JobType, Priority, Root, TraceParent,
    details::{FileId, FileName, JobFile},
};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::json_text;

/// A job to enqueue. As a query string it has no payload: that is the request's body. Only there does it
/// have a source.
#[derive(Debug, Clone, Default, clap::Args, Serialize, Deserialize, IntoParams, ToSchema)]
#[command(about = None, long_about = None)]
#[into_params(parameter_in = Query)]
#[serde(default, deny_unknown_fields)]
pub struct NewJob {
    #[arg(skip)]
    #[param(ignore)]
    pub payload: Option<String>,

    #[arg(skip)]
    #[param(ignore)]
    pub payload_base64: Option<String>,

    /// Its files: an object with each one's name, and the id that its upload got. In a query, that object's JSON
    #[arg(skip)]
    #[serde(with = "json_text", skip_serializing_if = "Option::is_none")]
    #[param(value_type = Option<String>)]
    #[schema(value_type = Option<BTreeMap<String, String>>)]
    pub files: Option<BTreeMap<FileName, FileId>>,

    /// Put it in the queue of this wiki or Drupal site of the config file. The payload is then JSON
    #[arg(long, value_name = "NAME")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,

    /// Run it no sooner than this from now
    #[arg(long, value_name = "DUR", value_parser = parse_duration)]
    #[serde(with = "humantime_serde", skip_serializing_if = "Option::is_none")]
    #[param(value_type = Option<String>)]
    #[schema(value_type = Option<String>)]
    pub delay: Option<Duration>,

    /// Run it no sooner than this time, such as 2026-12-25T09:30:00Z
    #[arg(long, value_name = "TIME", value_parser = super::parse_time, conflicts_with = "delay")]
    #[serde(skip_serializing_if = "Option::is_none")]
    #[param(value_type = Option<String>)]
    #[schema(value_type = Option<String>)]
    pub at: Option<Timestamp>,

    /// Drop it while a job with the same key waits
    #[arg(long, value_name = "KEY")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dedup: Option<String>,

    /// Drop it while a job with the same key waits. That job takes this payload, and its delay begins again
    #[arg(long, value_name = "KEY", requires = "delay", conflicts_with = "dedup")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub debounce: Option<String>,

    /// How long debouncing may put a job off in all [default: ten times the delay]
    #[arg(long, value_name = "DUR", value_parser = parse_duration, requires = "debounce")]
    #[serde(with = "humantime_serde", skip_serializing_if = "Option::is_none")]
    #[param(value_type = Option<String>)]
    #[schema(value_type = Option<String>)]
    pub max_wait: Option<Duration>,

    /// high, normal or low [default: normal]
    #[arg(long)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub priority: Option<Priority>,

    /// Run it only after this type's earlier jobs with the same key have ended
    #[arg(long, value_name = "KEY")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub order_key: Option<String>,

    /// Expire it if no attempt can start by this time, such as 2026-12-25T09:30:00Z
    #[arg(long, value_name = "TIME", value_parser = super::parse_time)]
    #[serde(skip_serializing_if = "Option::is_none")]
    #[param(value_type = Option<String>)]
    #[schema(value_type = Option<String>)]
    pub deadline: Option<Timestamp>,

    /// Expire it if no attempt can start within this from now
    #[arg(long, value_name = "DUR", value_parser = parse_duration, conflicts_with = "deadline")]
    #[serde(with = "humantime_serde", skip_serializing_if = "Option::is_none")]
    #[param(value_type = Option<String>)]
    #[schema(value_type = Option<String>)]
    pub expires_in: Option<Duration>,

    /// Add it to this batch, which has been created and is not sealed
    #[arg(long, value_name = "ID")]
    #[serde(skip_serializing_if = "Option::is_none")]
    #[param(value_type = Option<String>)]
    #[schema(value_type = Option<String>)]
    pub batch: Option<BatchId>,

    /// When it ends, enqueue a job of this type with its outcome and result
    #[arg(long, value_name = "TYPE")]
    #[serde(skip_serializing_if = "Option::is_none")]
    #[param(value_type = Option<String>)]
    #[schema(value_type = Option<String>)]
    pub follow_up: Option<JobType>,

    /// Put this into the follow-up's payload too
    #[arg(long, value_name = "JSON", requires = "follow_up")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub follow_up_data: Option<String>,

    /// The W3C trace that it belongs to
    #[arg(long, value_name = "HEADER")]
    #[serde(skip_serializing_if = "Option::is_none")]
    #[param(value_type = Option<String>)]
    #[schema(value_type = Option<String>)]
    pub traceparent: Option<TraceParent>,

    /// Drop it if this key was used within a day, even by a job that is done
    #[arg(long, value_name = "KEY")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idempotency_key: Option<String>,

    /// Make it a root: this type's older jobs with the same signature are skipped
    #[arg(long, value_name = "SIGNATURE")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub root: Option<String>,

    /// The root's time, such as 2026-12-25T09:30:00Z [default: now]
    #[arg(long, value_name = "TIME", value_parser = super::parse_time, requires = "root")]
    #[serde(skip_serializing_if = "Option::is_none")]
    #[param(value_type = Option<String>)]
    #[schema(value_type = Option<String>)]
    pub root_time: Option<Timestamp>,

    /// It belongs to the root, and makes no job be skipped
    #[arg(long, requires = "root")]
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    #[param(required = false)]
    pub leaf: bool,

    /// Keep its result for a minute at least, whatever its handler keeps
    #[arg(skip)]
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    #[param(required = false)]
    pub awaited: bool,
}

#[derive(Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default, deny_unknown_fields)]
pub struct BulkQuery {
    /// The wiki or Drupal site whose queue it is, unless it is jobcell's own.
    pub source: Option<String>,
    /// Forget the key of the header `Idempotency-Key` after this long, if that is sooner than usual.
    #[serde(with = "humantime_serde")]
    #[param(value_type = Option<String>)]
    pub idempotency_window: Option<Duration>,
}

impl NewJob {
    /// Refuses options that do not go together. `files` are those that it names.
    pub(crate) fn with_payload(
        self,
        payload: Bytes,
        files: Vec<JobFile>,
    ) -> Result<queue::NewJob, &'static str> {
        self.check()?;
        // No field is left out of the pattern, so none can be forgotten.
        let Self {
            source: _,
            payload: _,
            payload_base64: _,
            files: _,
            delay,
            at,
            dedup,
            debounce,
            max_wait,
            priority,
            order_key,
            deadline,
            expires_in,
            batch,
            follow_up: follow_up_type,
            follow_up_data,
            traceparent,
            idempotency_key,
            root,
            root_time,
            leaf,
            awaited,
        } = self;
        let mut job = queue::NewJob::new(payload)
            .files(files)
            .delay(delay.unwrap_or_default())
            .priority(priority.unwrap_or_default());
        if let Some(time) = at {
            job = job.at(time);
        }
        if let Some(key) = dedup {
            job = job.dedup(key);
        }
        if let Some(key) = debounce {
            job = job.debounce(key, max_wait);
        }
        if let Some(key) = idempotency_key {
            job = job.idempotency_key(key);
        }
        if let Some(key) = order_key {
            job = job.order_key(key);
        }
        if let Some(time) = deadline {
            job = job.deadline(time);
        }
        if let Some(duration) = expires_in {
            job = job.expires_in(duration);
        }
        if let Some(id) = batch {
            job = job.batch(id);
        }
        if let Some(trace) = traceparent {
            job = job.traceparent(trace);
        }

        if let Some(follow_up) = follow_up(follow_up_type, follow_up_data)? {
            job = job.follow_up(follow_up);
        }
        if let Some(signature) = root {
            let mut root = Root::new(signature);
            if let Some(time) = root_time {
                root = root.at(time);
            }
            job = job.root(if leaf { root.leaf() } else { root });
        }
        Ok(if awaited { job.awaited() } else { job })
    }

    fn check(&self) -> Result<(), &'static str> {
        if self.dedup.is_some() && self.debounce.is_some() {
            Err("give `dedup` or `debounce`, not both")
        } else if self.delay.is_some() && self.at.is_some() {
            Err("give `delay` or `at`, not both")
        } else if self.deadline.is_some() && self.expires_in.is_some() {
            Err("give `deadline` or `expires_in`, not both")
        } else if self.max_wait.is_some() && self.debounce.is_none() {
            Err("`max_wait` means nothing alone\nhelp: give `debounce` too")
        } else if (self.leaf || self.root_time.is_some()) && self.root.is_none() {
            Err("`leaf` and `root_time` mean nothing alone\nhelp: give `root` too")
        } else {
            Ok(())
        }
    }
}

pub(crate) fn follow_up(
    job_type: Option<JobType>,
    data: Option<String>,
) -> Result<Option<FollowUp>, &'static str> {
    match (job_type, data) {
        (Some(job_type), Some(json)) => Ok(Some(FollowUp::new(job_type).data(json))),
        (Some(job_type), None) => Ok(Some(FollowUp::new(job_type))),
        (None, Some(_)) => Err("`follow_up_data` means nothing alone\nhelp: give `follow_up` too"),
        (None, None) => Ok(None),
    }
}
