//! How one job type has fared lately.

use std::time::Duration;

use jiff::Timestamp;

use super::{activity::Activity, usage::Usage};
use crate::{JobType, QueueName, Result, Tenant, backends::native::keys::HISTORY, model::words::words};

words! {
    /// How far back a history goes.
    #[derive(Default)]
    Period, "period" {
        /// In 60 slots.
        #[default]
        Hour = "hour",
        /// In 48 slots.
        Day = "day",
    }
}

impl Tenant {
    /// What the type's jobs have done in the last hour or day.
    #[doc(hidden)]
    pub async fn history(&self, job_type: &JobType, period: Period) -> Result<Activity> {
        // As in `lua/native/lib/history.lua`.
        let (slot_ms, count) = if period == Period::Hour { (60_000, 60) } else { (1_800_000, 48) };
        let last = self.store().now(self.name()).await?.as_millisecond() / slot_ms;
        let numbers = last - count + 1..=last;
        let mut read = redis::cmd("HMGET");
        read.arg(self.store().queue_key(&QueueName::native(self.name(), job_type), HISTORY));
        read.arg(Vec::from_iter(numbers.clone().map(|number| format!("{period} {}", number % count))));
        let stored: Vec<Option<String>> = self.store().connection.query(&read).await?;
        let slots = numbers.zip(stored).filter_map(|(number, text)| {
            Some((
                Timestamp::from_millisecond(number * slot_ms).ok()?,
                slot(number, &text.unwrap_or_default()),
            ))
        });
        Ok(Activity { step: Duration::from_millis(slot_ms.unsigned_abs()), slots: slots.collect() })
    }

    /// How many of the type's attempts have failed since a job of it was last done.
    #[doc(hidden)]
    pub async fn failures_in_a_row(&self, job_type: &JobType) -> Result<u64> {
        let key = self.store().queue_key(&QueueName::native(self.name(), job_type), "h-state");
        Ok(self
            .store()
            .field(&key, "failures_in_a_row")
            .await?
            .and_then(|text| text.parse().ok())
            .unwrap_or(0))
    }
}

/// A slot that has another number is from an earlier round.
fn slot(number: i64, text: &str) -> Usage {
    match Vec::from_iter(text.split(' ').flat_map(str::parse::<u64>))[..] {
        [stored, jobs, attempts, failures, waited_ms] if stored == number.unsigned_abs() => {
            Usage { jobs, attempts, failures, waited_ms, ..Usage::default() }
        }
        _ => Usage::default(),
    }
}
