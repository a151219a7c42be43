//! One of jobcell's own queues, with its keys.

use std::sync::Arc;

use serde_json::json;

use super::{keys, store::Store};
use crate::{QueueName, backends::shared::keyspace::Keyspace};

#[derive(Debug)]
pub(crate) struct NativeQueue {
    pub(super) store: Arc<Store>,
    pub(super) keys: keys::QueueKeys,
    pub(crate) keyspace: Keyspace,
}

impl NativeQueue {
    pub(crate) fn new(store: Arc<Store>, name: QueueName) -> Self {
        let keys = keys::QueueKeys::new(&store.options.prefix, &name);
        let keyspace = Keyspace {
            connection: store.connection.clone(),
            table: &keys::TABLE,
            keys: keys.all(),
            settings: json!({ "tenant": name.tenant, "queue": name.encode(), "channel": store.channel })
                .to_string(),
            receipt_prefix: store.scratch_prefix(&name.tenant),
            id_stem: name.id_stem(),
            claimed_bytes: 0.into(),
            name,
        };
        Self { store, keys, keyspace }
    }
}
