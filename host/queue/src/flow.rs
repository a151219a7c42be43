//! The words and small values of flow control.

use std::{fmt, str::FromStr, time::Duration};

use serde::{Deserialize, Serialize};

use crate::{
    Error, JobType, QueueName, Result, TenantName, job::words, name::text_form, policy::check_duration,
};

const MAX_DATA_BYTES: usize = 1024;

words! {
    /// Which ready jobs are claimed first. A lower one waits for as long as there is a higher.
    #[derive(Default)]
    Priority, "priority" {
        /// Before all others.
        High = "high",
        /// The default.
        #[default]
        Normal = "normal",
        /// When no other is ready.
        Low = "low",
    }
}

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

/// A job that is enqueued once, when another job or a batch has ended. Its payload is JSON that says how.
#[derive(Debug, Clone, PartialEq, Eq)]
#[must_use]
pub struct FollowUp {
    job_type: JobType,
    data: Option<String>,
}

/// As scripts keep it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct StoredFollowUp {
    queue: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    data: Option<String>,
}

impl FollowUp {
    /// A job of this type, in the same tenant.
    pub fn new(job_type: JobType) -> Self {
        Self { job_type, data: None }
    }

    /// Gives its payload the field `data`: up to 1 KiB of JSON.
    pub fn data(self, json: impl Into<String>) -> Self {
        Self { data: Some(json.into()), ..self }
    }

    pub(crate) fn validate(&self) -> Result<()> {
        let is_valid = |json: &&str| {
            json.len() <= MAX_DATA_BYTES && serde_json::from_str::<serde_json::Value>(json).is_ok()
        };
        match self.data.as_deref().filter(|json| !is_valid(json)) {
            Some(data) => Err(Error::invalid(
                "follow-up's data",
                data,
                "give up to 1 KiB of JSON; text needs its double quotes",
            )),
            None => Ok(()),
        }
    }

    pub(crate) fn stored(&self, tenant: &TenantName) -> StoredFollowUp {
        StoredFollowUp { queue: QueueName::native(tenant, &self.job_type).encode(), data: self.data.clone() }
    }
}

impl StoredFollowUp {
    /// The id that it has or will have. `origin` is the stored id of its job or its batch.
    pub(crate) fn id(&self, origin: &[u8]) -> Option<crate::JobId> {
        Some(crate::JobId::new(&QueueName::decode(&self.queue)?.id_stem(), &[origin, b"f"].concat()))
    }
}

/// How far a running attempt has got, as its handler says.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Progress {
    /// From 0 to 100.
    pub percent: u8,
    /// The handler's own text, of up to 256 bytes.
    pub message: String,
}

impl Progress {
    /// Keeps both within their bounds.
    pub fn new(percent: u8, message: &str) -> Self {
        Self { percent: percent.min(100), message: message[..message.floor_char_boundary(256)].into() }
    }
}

/// A W3C `traceparent`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TraceParent(String);
text_form!(TraceParent);

impl TraceParent {
    /// The header's value.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The part that all of one trace's have in common.
    pub fn trace_id(&self) -> &str {
        &self.0[3..35]
    }
}

impl FromStr for TraceParent {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let is_hex = |part: &str, length| {
            part.len() == length && part.bytes().all(|it| matches!(it, b'0'..=b'9' | b'a'..=b'f'))
        };
        let is_id = |part: &str, length| is_hex(part, length) && part.bytes().any(|digit| digit != b'0');
        // A later version may add fields, and is to be passed on as the one that we know.
        match text.trim().split('-').collect::<Vec<_>>()[..] {
            [version, trace, parent, flags, ref more @ ..]
                if is_hex(version, 2)
                    && version != "ff"
                    && (version != "00" || more.is_empty())
                    && is_id(trace, 32)
                    && is_id(parent, 16)
                    && is_hex(flags, 2) =>
            {
                Ok(Self(format!("00-{trace}-{parent}-{flags}")))
            }
            _ => Err(Error::invalid(
                "traceparent",
                text,
                "use W3C's form: 00-, 32 hexadecimal digits, -, 16 of them, -01",
            )),
        }
    }
}
