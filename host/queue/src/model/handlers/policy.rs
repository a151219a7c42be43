//! How a job type is retried, and what is kept of it.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{
    Error, Rate, Result,
    model::duration::{MAX_DURATION, check_duration},
};

const HOUR: Duration = Duration::from_secs(3600);

/// How a job type is retried, and what is kept of it. Start from the default and change fields.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Policy {
    /// Attempts before the job is abandoned. Default: 5.
    pub max_attempts: u32,
    /// The delay before the first retry. It doubles with each further one. Default: 1 s.
    #[serde(with = "humantime_serde")]
    #[cfg_attr(feature = "openapi", schema(value_type = String))]
    pub backoff: Duration,
    /// Where the doubling stops. Default: 1 hour.
    #[serde(with = "humantime_serde")]
    #[cfg_attr(feature = "openapi", schema(value_type = String))]
    pub max_backoff: Duration,
    /// How many results are kept. Default: 1,000.
    pub keep_results: u32,
    /// How long a result is kept. Default: 1 day.
    #[serde(with = "humantime_serde")]
    #[cfg_attr(feature = "openapi", schema(value_type = String))]
    pub keep_results_for: Duration,
    /// Whether a result is kept with its job's payload. Default: no.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub keep_payloads: bool,
    /// How long an abandoned job is kept. Default: 7 days.
    #[serde(with = "humantime_serde")]
    #[cfg_attr(feature = "openapi", schema(value_type = String))]
    pub keep_abandoned_for: Duration,
    /// How many of a queue's jobs are claimed at once, over all daemons. Default: no limit.
    pub concurrency: Option<u32>,
    /// How fast a queue's jobs are claimed, over all daemons. Default: no limit.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>))]
    pub rate: Option<Rate>,
    /// How many jobs may hold one order key at once, up to 1,000. Default: one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key_concurrency: Option<u32>,
    /// How fast the jobs of each order key are claimed. Default: no limit.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>))]
    pub key_rate: Option<Rate>,
    /// A job that snoozes when it is older than this is abandoned. Default: 30 days.
    #[serde(with = "humantime_serde")]
    #[cfg_attr(feature = "openapi", schema(value_type = String))]
    pub max_snooze_age: Duration,
    /// Whether a claim from a PHP queue gives PHP's own serialization instead of JSON. Default: no.
    pub raw_php: bool,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            max_attempts: 5,
            backoff: Duration::from_secs(1),
            max_backoff: HOUR,
            keep_results: 1000,
            keep_results_for: 24 * HOUR,
            keep_payloads: false,
            keep_abandoned_for: 7 * 24 * HOUR,
            concurrency: None,
            rate: None,
            key_concurrency: None,
            key_rate: None,
            max_snooze_age: 30 * 24 * HOUR,
            raw_php: false,
        }
    }
}

impl Policy {
    /// The delay after attempt number `attempt` failed. `jitter`, from 0 to 1, adds up to a quarter, so
    /// that jobs that failed together do not come back together.
    ///
    /// ```
    /// use std::time::Duration;
    ///
    /// let policy = jobcell_queue::Policy::default();
    /// assert_eq!(policy.retry_delay(1, 0.0), Duration::from_secs(1));
    /// assert_eq!(policy.retry_delay(3, 1.0), Duration::from_secs(5));
    /// assert_eq!(policy.retry_delay(900, 0.0), policy.max_backoff);
    /// ```
    pub fn retry_delay(&self, attempt: u32, jitter: f64) -> Duration {
        let doubled = self.backoff.saturating_mul(2u32.saturating_pow(attempt.saturating_sub(1)));
        let capped = doubled.min(self.max_backoff.max(self.backoff)).min(MAX_DURATION);
        capped.mul_f64(1.0 + jitter.clamp(0.0, 1.0) / 4.0)
    }

    /// Whether it matters when each job starts.
    pub fn has_rate(&self) -> bool {
        self.rate.is_some() || self.key_rate.is_some()
    }

    /// Refuses a field that is out of its range, by name.
    pub fn validate(&self) -> Result<()> {
        if self.max_attempts == 0 {
            return Err(Error::invalid("number of attempts", "0", "allow at least 1"));
        }
        if self.concurrency == Some(0) {
            return Err(Error::invalid(
                "concurrency",
                "0",
                "allow at least 1, give `none`, or pause the type",
            ));
        }
        if let Some(jobs) = self.key_concurrency.filter(|jobs| !(1..=1000).contains(jobs)) {
            return Err(Error::invalid("concurrency for each order key", &jobs.to_string(), "use 1 to 1000"));
        }
        check_duration("age at which snoozing ends", self.max_snooze_age, Duration::ZERO)?;
        check_duration("backoff", self.backoff, Duration::ZERO)?;
        check_duration("longest backoff", self.max_backoff, Duration::ZERO)?;
        check_duration("time to keep results", self.keep_results_for, Duration::ZERO)?;
        check_duration("time to keep abandoned jobs", self.keep_abandoned_for, Duration::ZERO)
    }
}
