//! Storing and reading a queue's handler.

use bytes::Bytes;

use super::{NativeQueue, Partition, Store, keys};
use crate::{
    Deployment, Digest, Error, Handler, QueueName, Result, Revision,
    keyspace::{add_policy, records::to_json},
};

impl NativeQueue {
    pub(crate) async fn deploy(&self, handler: &Handler, component: &[u8]) -> Result<()> {
        let digest = handler.digest.as_str();
        let mut upload = redis::cmd("HSET");
        upload.arg(self.keys.in_queue(keys::COMPONENTS)).arg(digest).arg(component);
        let mut switch = self.keyspace.call("deploy");
        add_policy(switch.arg(digest).arg(to_json(handler)), &handler.policy);

        // Each further round means that another deploy has completed meanwhile.
        loop {
            if self.keyspace.run(&switch).await? {
                return Ok(());
            }
            self.store.connection.transfer::<()>(&upload).await?;
        }
    }

    pub(crate) async fn deployment(&self) -> Result<Option<Deployment>> {
        let mut read = redis::cmd("HGET");
        read.arg(self.keys.in_partition(keys::HANDLERS)).arg(self.keyspace.name.encode());
        let Some(json) = self.store.connection.query::<Option<String>>(&read).await? else {
            return Ok(None);
        };
        let handler = serde_json::from_str(&json)
            .map_err(|error| Error::damaged(format!("the handler of {}", self.keyspace.name), error))?;
        Ok(Some(Deployment { handler, revision: Revision(json.into()) }))
    }

    pub(crate) async fn component(&self, digest: &Digest) -> Result<Option<Bytes>> {
        let mut read = redis::cmd("HGET");
        read.arg(self.keys.in_queue(keys::COMPONENTS)).arg(digest.as_str());
        self.store.connection.transfer(&read).await
    }
}

impl Store {
    /// The handler of a queue's tenant and type.
    pub(crate) async fn handler(&self, queue: &QueueName) -> Result<Option<Handler>> {
        let key = keys::partition_prefix(&self.options.prefix, Partition::of(&queue.tenant)) + keys::HANDLERS;
        let json: Option<String> =
            self.connection.query(redis::cmd("HGET").arg(key).arg(queue.encode())).await?;
        let handler = json.map(|json| serde_json::from_str(&json)).transpose();
        handler.map_err(|error| Error::damaged(format!("the handler of {queue}"), error))
    }
}
