//! Encrypting all that a tenant keeps secret again, with the current key.

use std::ops::AddAssign;

use serde::{Serialize, de::DeserializeOwned};

use super::{
    connections::{CONNECTIONS, StoredConnection},
    secrets::SECRETS,
};
use crate::{
    Result, Secret, Tenant,
    backends::native::keys::VARIABLES,
    model::{
        handlers::{secret_key::Sealed, variables::SECRET},
        json::{from_json, to_json},
    },
};

/// How many of the unreadable are named.
const NAMED: usize = 20;

/// What rotating the key has found.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rotation {
    /// The secrets and connections that it has encrypted again.
    pub rotated: u64,
    /// Those that had the current key already.
    pub current: u64,
    /// Those that none of the keys opens. They stay as they are.
    pub unreadable: u64,
    /// The first few of those.
    pub unreadable_names: Vec<String>,
}

impl AddAssign for Rotation {
    fn add_assign(&mut self, more: Self) {
        self.rotated += more.rotated;
        self.current += more.current;
        self.unreadable += more.unreadable;
        self.unreadable_names.extend(more.unreadable_names);
        self.unreadable_names.truncate(NAMED);
    }
}

impl Tenant {
    /// Encrypts its secrets, its handlers' secrets and its connections with
    /// [`secret_key`](crate::ClientOptions::secret_key). It is safe while jobs run, and to run again.
    pub async fn rotate_secret_key(&self) -> Result<Rotation> {
        let store = self.store();
        let mut rotation = self
            .rotate_hash(
                &store.tenant_key(self.name(), SECRETS),
                "",
                "the secret",
                |name, sealed: &mut Sealed| (self.tenant_secret_context(name), sealed),
            )
            .await?;

        let connections = store.tenant_key(self.name(), CONNECTIONS);
        let of_connections = self
            .rotate_hash(&connections, "", "the connection", |name, it: &mut StoredConnection| {
                (self.connection_context(name, it.ca.as_deref(), it.by_operator), &mut it.sealed)
            })
            .await?;
        self.mark_change(&of_connections, &store.tenant_key(self.name(), "h-totals"), "connections_mark")
            .await?;
        rotation += of_connections;

        for job_type in self.handled_types().await? {
            let variables = store.queue_key(self.queue(job_type.as_str())?.name(), VARIABLES);
            let of_handler = self
                .rotate_hash(&variables, SECRET, &format!("{job_type}'s secret"), |name, it: &mut Secret| {
                    (self.secret_context(&job_type, name, it.header.as_ref()), &mut it.sealed)
                })
                .await?;
            self.mark_change(&of_handler, &variables, "").await?;
            rotation += of_handler;
        }
        Ok(rotation)
    }

    /// Goes through the fields that begin with `prefix`. `open` gives a record's context, and its encrypted part.
    async fn rotate_hash<T: Serialize + DeserializeOwned>(
        &self,
        key: &str,
        prefix: &str,
        what: &str,
        open: impl for<'a> Fn(&str, &'a mut T) -> (String, &'a mut Sealed),
    ) -> Result<Rotation> {
        let current = self.secret_key()?;
        // `None` if it has the current key.
        let rotated = |name: &str, json: &str| -> Result<Option<String>> {
            let mut record = from_json(what, json.as_bytes())?;
            let (context, sealed) = open(name, &mut record);
            if sealed.key_id == current.id() {
                return Ok(None);
            }
            *sealed = current.seal(&self.unseal(name, sealed, &context)?, &context);
            Ok(Some(to_json(&record)))
        };
        let mut rotation = Rotation::default();
        let mut cursor = 0;
        loop {
            let (next, page) = self.store().scan_fields(key, &format!("{prefix}*"), cursor).await?;
            let mut changed = Vec::new();
            for (field, old) in page {
                let name = &field[prefix.len()..];
                match rotated(name, &old) {
                    Ok(Some(new)) => changed.push((field, old, new)),
                    Ok(None) => rotation.current += 1,
                    Err(_) => {
                        let unreadable_names = vec![format!("{what} `{name}` of {}", self.name())];
                        rotation += Rotation { unreadable: 1, unreadable_names, ..Rotation::default() };
                    }
                }
            }
            if !changed.is_empty() {
                self.store().replace_fields(self.name(), key, &changed).await?;
                rotation.rotated += changed.len() as u64;
            }
            cursor = next;
            if cursor == 0 {
                return Ok(rotation);
            }
        }
    }

    /// Has daemons load the handlers again, also those that lacked the old key and gave up.
    async fn mark_change(&self, rotation: &Rotation, key: &str, field: &str) -> Result<()> {
        let Some(old) = self.store().field(key, field).await?.filter(|_| rotation.rotated > 0) else {
            return Ok(());
        };
        self.store()
            .replace_fields(self.name(), key, &[(field.into(), old, rand::random::<u64>().to_string())])
            .await
    }
}
