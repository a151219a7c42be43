//! How fast a job type may start attempts.

use std::{fmt, str::FromStr, time::Duration};

use serde::{Deserialize, Serialize};

use crate::{Error, Result, model::duration::check_duration};

/// At most this many attempts begin in any one period, over all daemons. It reads `100/1m` or `5/s`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Rate {
    pub(crate) attempts: u32,
    pub(crate) period: Duration,
}

impl Rate {
    /// Refuses a rate of none, or a period under 10 ms.
    pub fn new(attempts: u32, period: Duration) -> Result<Self> {
        check_duration("period of a rate", period, Duration::from_millis(10))?;
        if attempts == 0 {
            return Err(Error::invalid("rate", "0", "allow at least 1, or pause the type"));
        }
        Ok(Self { attempts, period })
    }

    /// A rate that passes neither: the smaller burst, at the slower pace.
    pub(crate) fn within(self, other: Self) -> Self {
        let attempts = self.attempts.min(other.attempts);
        let period_ms =
            |rate: Self| (rate.period.as_millis() * u128::from(attempts)).div_ceil(rate.attempts.into());
        Self { attempts, period: Duration::from_millis(period_ms(self).max(period_ms(other)) as u64) }
    }
}

impl FromStr for Rate {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let period = |it: &str| {
            humantime::parse_duration(it).or_else(|_| humantime::parse_duration(&format!("1{it}"))).ok()
        };
        let parts = text
            .split_once('/')
            .and_then(|(attempts, per)| attempts.trim().parse().ok().zip(period(per.trim())));
        let (attempts, period) =
            parts.ok_or_else(|| Error::invalid("rate", text, "write it as 100/1m or 5/s"))?;
        Self::new(attempts, period)
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.attempts, humantime::format_duration(self.period))
    }
}

impl TryFrom<String> for Rate {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<Rate> for String {
    fn from(rate: Rate) -> Self {
        rate.to_string()
    }
}
