//! Names of tenants, job types and queues.

use std::{borrow::Cow, fmt, str::FromStr, sync::Arc};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::{Error, Result};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// Percent-encodes text, so that it cannot be mistaken for the structure of a key or an id.
pub(crate) fn encode(text: &str) -> Cow<'_, str> {
    utf8_percent_encode(text, RESERVED).into()
}

pub(crate) fn decode(encoded: &str) -> Cow<'_, str> {
    percent_decode_str(encoded).decode_utf8_lossy()
}

/// Gives a type that has `as_str` and `FromStr` its text form, for people and for serde.
macro_rules! text_form {
    ($name:ident) => {
        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.pad(self.as_str())
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(self.as_str())
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}
pub(crate) use text_form;

/// A tenant's name: 1 to 64 ASCII letters, digits, `-`, `_` and `.`, starting with a letter or digit.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TenantName(Arc<str>);
text_form!(TenantName);

impl TenantName {
    /// The name as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The owner of the handlers that serve every tenant. No user can give this name.
    pub(crate) fn all() -> Self {
        Self("_all".into())
    }

    pub(crate) fn is_all(&self) -> bool {
        *self == Self::all()
    }

    /// Whether this is `default`, the tenant that always exists.
    pub fn is_default(&self) -> bool {
        self.as_str() == "default"
    }
}

impl Default for TenantName {
    fn default() -> Self {
        Self("default".into())
    }
}

impl FromStr for TenantName {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        if is_plain_name(name) {
            Ok(Self(name.into()))
        } else {
            Err(Error::invalid("tenant name", name, PLAIN_NAME_RULE))
        }
    }
}

pub(crate) const PLAIN_NAME_RULE: &str =
    "use 1 to 64 ASCII letters, digits, `-`, `_` or `.`, starting with a letter or digit";

pub(crate) fn is_plain_name(name: &str) -> bool {
    name.len() <= 64
        && name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}

/// A job type: up to 128 bytes of text that starts with a letter, a digit or `_`.
///
/// The rule is this wide so that every MediaWiki job type and Drupal queue name fits.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct JobType(Arc<str>);
text_form!(JobType);

impl JobType {
    /// The type as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for JobType {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let is_valid = name.len() <= 128
            && name.starts_with(|first: char| first.is_alphanumeric() || first == '_')
            && !name.ends_with(char::is_whitespace)
            && !name.contains(|c: char| c.is_control() || c == '{' || c == '}');
        if is_valid {
            return Ok(Self(name.into()));
        }
        let rule = "use 1 to 128 bytes that start with a letter, a digit or `_`, \
                    with no control characters, braces or trailing space";
        Err(Error::invalid("job type", name, rule))
    }
}

/// Names one tenant's jobs of one type.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct QueueName {
    /// Whose jobs they are.
    pub tenant: TenantName,
    /// Which handler runs them.
    pub job_type: JobType,
    /// The name of the [`Source`](crate::Source) that it belongs to, unless it is jobcell's own.
    pub source: Option<Arc<str>>,
}

impl QueueName {
    pub(crate) fn native(tenant: &TenantName, job_type: &JobType) -> Self {
        Self { tenant: tenant.clone(), job_type: job_type.clone(), source: None }
    }

    /// What its jobs' ids begin with.
    pub(crate) fn id_stem(&self) -> String {
        let source = self.source.as_deref().map(|source| format!("{}:", encode(source)));
        source.unwrap_or_default() + &encode(self.job_type.as_str())
    }

    /// As it stands in keys and in a partition's index.
    pub(crate) fn encode(&self) -> String {
        format!("{}:{}", self.tenant, encode(self.job_type.as_str()))
    }

    pub(crate) fn decode(encoded: &str) -> Option<Self> {
        let (tenant, job_type) = encoded.split_once(':')?;
        Some(Self::native(&tenant.parse().ok()?, &decode(job_type).parse().ok()?))
    }
}

impl fmt::Display for QueueName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.source {
            Some(source) => write!(formatter, "{}/{source}:{}", self.tenant, self.job_type),
            None => write!(formatter, "{}/{}", self.tenant, self.job_type),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_type_cannot_reach_into_the_structure_of_a_key() {
        let name = QueueName::native(&TenantName::default(), &"a:b/c é*".parse().unwrap());
        assert_eq!(name.encode(), "default:a%3Ab%2Fc%20%C3%A9%2A");
        assert_eq!(QueueName::decode(&name.encode()), Some(name));
    }

    #[test]
    fn names_are_refused_just_past_their_rules() {
        assert!("x".repeat(128).parse::<JobType>().is_ok());
        for bad in ["", "-x", "..", "x ", "a\nb", "a{b}", "a\u{9b}b", &"x".repeat(129)] {
            assert!(bad.parse::<JobType>().is_err(), "{bad:?}");
        }
        assert!("x".repeat(64).parse::<TenantName>().is_ok());
        for bad in ["", "_x", "a:b", "é", "a b", &"x".repeat(65)] {
            assert!(bad.parse::<TenantName>().is_err(), "{bad:?}");
        }
    }
}
