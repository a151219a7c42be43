//! Schedules.

use jiff::Timestamp;
use jobcell_queue as queue;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::new_job::follow_up;

#[derive(Debug, clap::Args, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewSchedule {
    /// The job's type
    #[arg(long = "type", value_name = "TYPE")]
    #[serde(rename = "type")]
    #[schema(value_type = String)]
    pub job_type: queue::JobType,
    /// Minute, hour, day, month and weekday; or six fields from the second; or a name such as @daily
    #[arg(long, value_name = "PATTERN")]
    pub cron: String,
    /// An IANA name [default: UTC]
    #[arg(long, value_name = "ZONE")]
    pub time_zone: Option<String>,
    /// The job's payload [default: empty]
    #[arg(long, value_name = "TEXT")]
    pub payload: Option<String>,
    /// high, normal or low [default: normal]
    #[arg(long)]
    pub priority: Option<queue::Priority>,
    /// For ticks that no daemon saw within a minute: `once` for one job in all, or `skip` [default: once]
    #[arg(long, value_name = "CHOICE")]
    pub missed: Option<queue::Missed>,
    /// While an earlier tick's job has not ended: `allow` another, `skip` it, or have it `wait` [default: allow]
    #[arg(long, value_name = "CHOICE")]
    pub overlap: Option<queue::Overlap>,
    /// When a tick's job ends, enqueue a job of this type with its outcome and result
    #[arg(long, value_name = "TYPE")]
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub follow_up: Option<queue::JobType>,
    /// Put this into the follow-up's payload too
    #[arg(long, value_name = "JSON", requires = "follow_up")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub follow_up_data: Option<String>,
}

impl TryFrom<NewSchedule> for queue::Schedule {
    type Error = &'static str;

    fn try_from(asked: NewSchedule) -> Result<Self, Self::Error> {
        let mut schedule = Self::new(asked.job_type, asked.cron);
        schedule.time_zone = asked.time_zone.unwrap_or(schedule.time_zone);
        schedule.payload = asked.payload.unwrap_or_default();
        schedule.priority = asked.priority.unwrap_or_default();
        schedule.missed = asked.missed.unwrap_or_default();
        schedule.overlap = asked.overlap.unwrap_or_default();
        schedule.follow_up = follow_up(asked.follow_up, asked.follow_up_data)?;
        Ok(schedule)
    }
}

#[derive(Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default, deny_unknown_fields)]
pub struct DryRun {
    /// Only show its ticks, and store nothing.
    #[param(required = false)]
    pub dry_run: bool,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Schedule {
    pub tenant: String,
    pub name: String,
    #[serde(rename = "type")]
    pub job_type: String,
    pub cron: String,
    pub time_zone: String,
    pub payload: String,
    #[schema(value_type = queue::Priority)]
    pub priority: String,
    pub missed: String,
    pub overlap: String,
    /// The type of its jobs' follow-ups.
    pub follow_up: Option<String>,
    pub follow_up_data: Option<String>,
    #[serde(default)]
    pub paused: bool,
    /// Its next five ticks, unless it is paused.
    pub next: Vec<String>,
    pub last_job: Option<String>,
    /// The state of that job, for as long as it is kept. Only a listing has this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_state: Option<String>,
}

#[derive(Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default, deny_unknown_fields)]
pub struct RunSchedule {
    /// The tick that the job is to be for. The default is the present.
    #[param(value_type = Option<String>)]
    pub tick: Option<Timestamp>,
}
