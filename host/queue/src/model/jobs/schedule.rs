//! A job that is enqueued at each tick of a cron pattern.

use croner::{
    Cron,
    parser::{CronParser, FixedTimeRule},
};
use jiff::{Timestamp, tz::TimeZone};
use serde::{Deserialize, Serialize};

use crate::{Error, FollowUp, JobType, NewJob, Priority, Result, model::words::words};

const MAX_PAYLOAD_BYTES: usize = 16 << 10;

words! {
    /// What becomes of ticks that no daemon has acted on within a minute.
    #[derive(Default)]
    Missed, "choice for missed ticks" {
        /// One job makes up for all of them.
        #[default]
        Once = "once",
        /// They get no job.
        Skip = "skip",
    }
}

words! {
    /// What a tick does while the job of an earlier one has not ended.
    #[derive(Default)]
    Overlap, "choice for overlap" {
        /// Its job runs beside that.
        #[default]
        Allow = "allow",
        /// It gets no job.
        Skip = "skip",
        /// Its job waits for that.
        Wait = "wait",
    }
}

/// A job, and when to enqueue it.
///
/// ```
/// let mut nightly = jobcell_queue::Schedule::new("report".parse()?, "30 2 * * *");
/// nightly.time_zone = "Europe/Berlin".into();
///
/// let first = nightly.ticks_after("2027-01-01T12:00:00Z".parse()?)?.next();
/// assert_eq!(first, Some("2027-01-02T01:30:00Z".parse()?));
/// # Ok::<_, Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Schedule {
    /// The job's type.
    pub job_type: JobType,
    /// Five fields from the minute on, or six from the second, or a name such as `@daily`.
    pub cron: String,
    /// An IANA name. Default: `UTC`.
    pub time_zone: String,
    /// Up to 16 KiB. Default: empty.
    pub payload: String,
    /// The job's priority.
    pub priority: Priority,
    /// Default: `once`.
    pub missed: Missed,
    /// Default: `allow`.
    pub overlap: Overlap,
    /// Enqueued when each of its jobs first ends. Default: none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub follow_up: Option<FollowUp>,
}

impl Schedule {
    /// A schedule with the defaults.
    pub fn new(job_type: JobType, cron: impl Into<String>) -> Self {
        let (payload, priority, missed, overlap, follow_up) = Default::default();
        Self {
            job_type,
            cron: cron.into(),
            time_zone: "UTC".into(),
            payload,
            priority,
            missed,
            overlap,
            follow_up,
        }
    }

    /// The job for one tick of the schedule of that name.
    pub(crate) fn job(&self, name: &str, tick: Timestamp) -> NewJob {
        NewJob {
            order_key: (self.overlap == Overlap::Wait).then(|| format!("schedule:{name}")),
            follow_up: self.follow_up.clone(),
            tick: Some((name.into(), tick)),
            ..NewJob::new(self.payload.clone()).priority(self.priority)
        }
    }

    /// Its ticks, in order. A time of day that a daylight-saving change skips ticks when the gap ends, and one
    /// that comes twice ticks the first time. It refuses a schedule that is not valid.
    pub fn ticks_after(&self, time: Timestamp) -> Result<impl Iterator<Item = Timestamp> + use<>> {
        if self.payload.len() > MAX_PAYLOAD_BYTES {
            return Err(Error::invalid("payload of a schedule", &self.payload, "use up to 16 KiB"));
        }
        self.follow_up.iter().try_for_each(FollowUp::validate)?;
        let rule = "use an IANA name, such as Europe/Berlin or UTC";
        let zone =
            TimeZone::get(&self.time_zone).map_err(|_| Error::invalid("time zone", &self.time_zone, rule))?;
        let cron = self.parse_cron()?;
        let whole_second = Timestamp::from_second(time.as_second()).unwrap_or(time).to_zoned_datetime(zone);
        let ticks = std::iter::successors(Some(whole_second), move |last| {
            cron.find_next_occurrence(last, false).ok()
        });
        Ok(ticks.skip(1).map(|tick| tick.timestamp()))
    }

    fn parse_cron(&self) -> Result<Cron> {
        let invalid = |reason: &str| {
            let form = "write minute, hour, day, month and weekday, as in \"30 2 * * MON-FRI\"";
            Error::invalid("cron pattern", &self.cron, format!("{form} ({reason:.200})"))
        };
        if self.cron.len() > 256 {
            return Err(invalid("it has over 256 bytes"));
        }
        let parser = CronParser::builder().fixed_time_rule(FixedTimeRule::NoWildcard).build();
        parser.parse(&self.cron).map_err(|error| invalid(&error.to_string()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_of_day_ticks_once_a_day_across_both_daylight_saving_changes() {
        for (zone, cron) in [
            ("Europe/Berlin", "30 2 * * *"),
            ("America/New_York", "30 1 * * *"),
            ("America/New_York", "0 2 * * *"),
        ] {
            let schedule =
                Schedule { time_zone: zone.into(), ..Schedule::new("report".parse().unwrap(), cron) };
            // From each tick and a little after it, as a daemon asks.
            let after = |tick: &Timestamp| {
                schedule.ticks_after(*tick + std::time::Duration::from_millis(250)).unwrap().next()
            };
            let ticks = std::iter::successors("2026-12-31T12:00:00Z".parse().ok(), after).skip(1).take(365);
            let days: Vec<_> = ticks.map(|tick| tick.in_tz(zone).unwrap().day_of_year()).collect();
            assert_eq!(days, Vec::from_iter(1..=365), "{cron} in {zone}");
        }
    }
}
