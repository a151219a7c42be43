//! A tenant's key-value state.

use std::time::Duration;

use jobcell_queue::admin::StateEntry;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::text::{text_or_base64, time};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct StateValue {
    pub key: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value_base64: Option<String>,
    /// Of the value, in bytes.
    #[serde(default)]
    pub size: u64,
    pub expires_at: Option<String>,
}

impl From<StateEntry> for StateValue {
    fn from(StateEntry { key, value: bytes, expires_at, .. }: StateEntry) -> Self {
        let (value, value_base64) = text_or_base64(&bytes);
        Self { key, value, value_base64, size: bytes.len() as u64, expires_at: expires_at.map(time) }
    }
}

#[derive(Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default, deny_unknown_fields)]
pub struct StateQuery {
    /// Only the keys that begin with this.
    pub prefix: Option<String>,
    /// The `next` of the page before.
    pub cursor: Option<String>,
    /// The default, and the most, is 500.
    pub limit: Option<usize>,
}

#[derive(Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default, deny_unknown_fields)]
pub struct StateExpiry {
    /// Have the key deleted after this long.
    #[serde(with = "humantime_serde")]
    #[param(value_type = Option<String>)]
    pub expires_in: Option<Duration>,
}

#[derive(Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default, deny_unknown_fields)]
pub struct StatePrefix {
    /// The keys that begin with this. It cannot be empty.
    pub prefix: String,
}
