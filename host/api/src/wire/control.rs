//! Acting on many jobs, and pauses.

use std::time::Duration;

use humantime::parse_duration;
use jobcell_queue as queue;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

#[derive(Debug, Default, clap::Args, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default, deny_unknown_fields)]
pub struct Selection {
    /// Only those in this state. Without one, `cancel` takes all that have not ended, and `purge` needs --batch or --order-key
    #[arg(long)]
    pub state: Option<queue::State>,
    /// Only those whose last failure had this cause
    #[arg(long)]
    #[param(value_type = Option<String>)]
    pub cause: Option<queue::Cause>,
    /// Only those whose last failure had this message. Ids and numbers in it may differ
    #[arg(long, value_name = "TEXT")]
    pub message: Option<String>,
    /// Only these abandoned jobs, as a list in JSON
    #[arg(skip)]
    #[serde(with = "super::json_text", skip_serializing_if = "Option::is_none")]
    #[param(value_type = Option<String>)]
    pub ids: Option<Vec<queue::JobId>>,
    /// Only those that ended, or else were enqueued, at least this long ago
    #[arg(long, value_name = "DUR", value_parser = parse_duration)]
    #[serde(with = "humantime_serde")]
    #[param(value_type = Option<String>)]
    pub older_than: Option<Duration>,
    /// Only those that ended, or else were enqueued, at most this long ago
    #[arg(long, value_name = "DUR", value_parser = parse_duration)]
    #[serde(with = "humantime_serde")]
    #[param(value_type = Option<String>)]
    pub newer_than: Option<Duration>,
    /// Only those of this batch
    #[arg(long, value_name = "ID")]
    #[param(value_type = Option<String>)]
    pub batch: Option<queue::BatchId>,
    /// Only those with this order key
    #[arg(long, value_name = "KEY")]
    pub order_key: Option<String>,
    /// Only in this wiki or Drupal site
    #[arg(long, value_name = "NAME")]
    pub source: Option<String>,
    /// Count them, and change nothing
    #[arg(long)]
    #[param(required = false)]
    pub dry_run: bool,
}

impl From<&Selection> for queue::Selection {
    fn from(asked: &Selection) -> Self {
        let mut selection = Self::default();
        selection.state = asked.state;
        selection.cause = asked.cause;
        selection.message = asked.message.clone();
        selection.ids = asked.ids.clone();
        selection.dry_run = asked.dry_run;
        selection.older_than = asked.older_than;
        selection.newer_than = asked.newer_than;
        selection.filter.batch = asked.batch.clone();
        selection.filter.order_key = asked.order_key.clone();
        selection
    }
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Cancelled {
    pub cancelled: u64,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Purged {
    pub purged: u64,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Paused {
    pub paused: bool,
    /// The type has been resumed, but its jobs still wait, because the whole tenant is paused.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub tenant_paused: bool,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Promoted {
    pub promoted: u64,
}
