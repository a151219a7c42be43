//! Drupal's queue interface.

use std::time::Duration;

use jobcell_queue as queue;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{
    queues::QueueName,
    text::{text_or_base64, time},
};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct DrupalQueue {
    #[serde(flatten)]
    pub name: QueueName,
    pub items: u64,
}

#[derive(Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default, deny_unknown_fields)]
pub struct ClaimQuery {
    /// The Drupal site, as the config file names it.
    pub source: Option<String>,
    /// How long the claim holds.
    #[serde(with = "humantime_serde")]
    #[param(value_type = Option<String>)]
    pub lease: Option<Duration>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct DrupalItem {
    pub id: String,
    pub enqueued_at: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub payload: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub payload_base64: Option<String>,
}

impl From<queue::DrupalItem> for DrupalItem {
    fn from(item: queue::DrupalItem) -> Self {
        let (payload, payload_base64) = text_or_base64(&item.data);
        Self { id: item.id.to_string(), enqueued_at: item.created_at.map(time), payload, payload_base64 }
    }
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Released {
    pub released: u64,
}
