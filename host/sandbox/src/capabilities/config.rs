//! `config`: the handler's own values and secrets, and its tenant's secrets, which are fetched when they are read.

use wasmtime::Result;

use super::{
    checks::{read, refuse},
    job::Job,
};
use crate::{bindings::jobcell::job::config, model::limits::SECRETS};

/// No secret has a longer one.
const MAX_NAME_BYTES: usize = 200;

impl config::Host for Job {
    fn get(&mut self, name: String) -> Option<String> {
        self.grants.config.get(&name).cloned()
    }

    async fn secret(&mut self, name: String) -> Result<Option<String>> {
        if let Some(own) = self.grants.secrets.get(&name) {
            return Ok(Some(own.clone()));
        }
        if name.len() > MAX_NAME_BYTES
            || !self.grants.secret_prefixes.iter().any(|prefix| name.starts_with(prefix))
        {
            self.denied_secret.get_or_insert_with(|| format!("{name:.200}"));
            return Ok(None);
        }
        if let Some(fetched) = self.fetched_secrets.get(&name) {
            return Ok(fetched.clone());
        }
        if self.fetched_secrets.len() == SECRETS {
            return refuse(format!(
                "the handler read over {SECRETS} of its tenant's secrets; let child jobs read the rest"
            ));
        }
        let fetched = read(self.meter.services.read_secret(&name)).await?;
        self.grants.seen_secrets.lock().extend(fetched.clone().map(|value| (name.clone(), value)));
        self.fetched_secrets.insert(name, fetched.clone());
        Ok(fetched)
    }
}
