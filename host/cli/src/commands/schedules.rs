//! `schedule`.

use anyhow::Result;
use axum::http::Method;
use clap::{Args, Subcommand};
use jiff::Timestamp;
use jobcell_api::wire;
use jobcell_queue::Enqueued;

use crate::{
    api_client::{ApiClient, route},
    terminal::{
        output::{self, Raw},
        report,
    },
};

#[derive(Subcommand)]
pub(crate) enum ScheduleCommand {
    /// Enqueue a job at each tick of a cron pattern, and show the next ticks
    Set(Set),
    /// Show a schedule, with its next ticks
    Show {
        /// The schedule's name
        name: String,
    },
    /// List the schedules
    List,
    /// Enqueue its job now, and print the job's id. That moves none of its ticks
    Run {
        /// The schedule's name
        name: String,
        /// The tick that the job is for, such as 2026-12-25T02:30:00Z [default: now]
        #[arg(long, value_name = "TIME", value_parser = wire::parse_time)]
        tick: Option<Timestamp>,
    },
    /// Have its ticks get no job. They are not made up for
    Pause {
        /// The schedule's name
        name: String,
    },
    /// Have it go on with its next tick
    Resume {
        /// The schedule's name
        name: String,
    },
    /// Remove a schedule. Jobs that it has enqueued stay
    Remove {
        /// The schedule's name
        name: String,
    },
}

#[derive(Args)]
#[command(
    after_help = "It replaces the whole schedule: an option that is not given goes back to its default. A tick that is due stays due.\n\n\
    Example:\n  jobcell schedule set nightly --type report --cron '30 2 * * *' --time-zone Europe/Berlin"
)]
pub(crate) struct Set {
    /// The schedule's name
    name: String,

    #[command(flatten)]
    schedule: wire::NewSchedule,
    /// Only show the ticks
    #[arg(long)]
    dry_run: bool,
}

impl ScheduleCommand {
    pub(super) async fn run(self, api: &ApiClient, json: bool) -> Result<()> {
        match self {
            Self::Set(Set { name, schedule, dry_run }) => {
                let schedule = serde_json::to_vec(&schedule)?;
                let path = route(&["schedules", &name], wire::DryRun { dry_run })?;
                output::reply(json, &api.send::<Raw>(Method::PUT, &path, schedule.into()).await?, describe)
            }
            Self::Show { name } => {
                output::reply(json, &api.get::<Raw>(&route(&["schedules", &name], ())?).await?, describe)
            }
            Self::List => {
                let row = |it: wire::Schedule| {
                    let next = ticks(&it).next().unwrap_or(without_ticks(&it));
                    vec![it.tenant, it.name, it.job_type, it.cron, it.time_zone, next]
                };
                output::listing(
                    json,
                    api.all(&["schedules"]).await?,
                    &["TENANT", "NAME", "TYPE", "CRON", "ZONE", "NEXT"],
                    row,
                )
            }
            Self::Run { name, tick } => {
                let reply = api
                    .call(Method::POST, &route(&["schedules", &name, "run"], wire::RunSchedule { tick })?)
                    .await?;
                output::reply(json, &reply, |it: Enqueued| it.id.to_string())
            }
            Self::Pause { name } => {
                let reply = api.call(Method::POST, &route(&["schedules", &name, "pause"], ())?).await?;
                output::reply(json, &reply, |_: wire::Schedule| format!("paused the schedule {name}"))
            }
            Self::Resume { name } => output::reply(
                json,
                &api.call(Method::POST, &route(&["schedules", &name, "resume"], ())?).await?,
                describe,
            ),
            Self::Remove { name } => {
                let reply = api.call(Method::DELETE, &route(&["schedules", &name], ())?).await?;
                output::reply(json, &reply, |_: wire::Deleted| format!("removed the schedule {name}"))
            }
        }
    }
}

/// In the schedule's own zone.
fn ticks(schedule: &wire::Schedule) -> impl Iterator<Item = String> {
    let local = |tick: &str| tick.parse::<Timestamp>()?.in_tz(&schedule.time_zone);
    schedule
        .next
        .iter()
        .map(move |tick| local(tick).map_or(tick.clone(), |it| it.strftime("%a %F %T %Z").to_string()))
}

fn without_ticks(schedule: &wire::Schedule) -> String {
    if schedule.paused { "paused" } else { "never" }.into()
}

fn describe(schedule: wire::Schedule) -> String {
    let next =
        ticks(&schedule).reduce(|lines, tick| lines + "\n" + &tick).unwrap_or(without_ticks(&schedule));
    report::fields(&[
        ("name", Some(schedule.name)),
        ("type", Some(schedule.job_type)),
        ("cron", Some(format!("{} in {}", schedule.cron, schedule.time_zone))),
        ("payload", Some(schedule.payload).filter(|payload| !payload.is_empty())),
        ("priority", Some(schedule.priority)),
        ("missed", Some(schedule.missed)),
        ("overlap", Some(schedule.overlap)),
        ("follow-up", schedule.follow_up),
        ("last job", schedule.last_job),
        ("next", Some(next)),
    ])
}
