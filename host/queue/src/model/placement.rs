//! Which queues a daemon works.

use std::str::FromStr;

use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

use super::text::text_form;
use crate::{Error, QueueName, Result, TenantName};

/// `TENANT` or `TENANT/TYPE`, where `*` stands for any text and `?` for one character.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct QueuePattern(String);

text_form!(QueuePattern);

impl QueuePattern {
    /// The pattern as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    fn parts(text: &str) -> (&str, &str) {
        text.split_once('/').unwrap_or((text, "*"))
    }

    fn matches(&self, queue: &QueueName) -> bool {
        let (tenant, job_type) = Self::parts(&self.0);
        WildMatch::new(tenant).matches(queue.tenant.as_str())
            && WildMatch::new(job_type).matches(queue.job_type.as_str())
    }
}

impl FromStr for QueuePattern {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (tenant, job_type) = Self::parts(text.trim());
        if tenant.replace(['*', '?'], "a").parse::<TenantName>().is_err() || job_type.is_empty() {
            return Err(Error::invalid(
                "pattern of queues",
                text,
                "use TENANT or TENANT/TYPE, as in acme or */video-*",
            ));
        }
        Ok(Self(text.trim().into()))
    }
}

/// The default is every queue.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Placement {
    /// If there are any, a queue must match one of these.
    pub only: Vec<QueuePattern>,
    /// It must match none of these.
    pub except: Vec<QueuePattern>,
}

impl Placement {
    /// The tenant that every pattern of `only` names, if they all name one.
    pub fn only_tenant(&self) -> Option<TenantName> {
        let mut tenants = self.only.iter().map(|pattern| QueuePattern::parts(&pattern.0).0);
        let first = tenants.next()?;
        tenants.all(|tenant| tenant == first).then(|| first.parse().ok())?
    }

    /// Whether a daemon with this placement claims the queue's jobs.
    pub fn takes(&self, queue: &QueueName) -> bool {
        let matches = |patterns: &[QueuePattern]| patterns.iter().any(|pattern| pattern.matches(queue));
        (self.only.is_empty() || matches(&self.only)) && !matches(&self.except)
    }
}
