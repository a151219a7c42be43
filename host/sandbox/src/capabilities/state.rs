//! `state`: reads go to Redis, and writes wait for the acknowledgement.

use std::{collections::BTreeSet, time::Duration};

use bytes::Bytes;
use wasmtime::Result;

use super::{
    checks::{check_size, read, refuse, require},
    job::Job,
};
use crate::{
    Write,
    bindings::jobcell::job::state,
    model::{
        effects::add_to_counter,
        limits::{STATE_KEY_BYTES, STATE_KEYS, STATE_VALUE_BYTES},
    },
};

impl state::Host for Job {
    async fn get(&mut self, key: String) -> Result<Option<Vec<u8>>> {
        self.check_key(&key)?;
        let value = match self.effects.writes.get(&key).cloned() {
            Some(Write::Set(value)) => value,
            Some(Write::Add(amount)) => add(self.read(&key).await?.as_deref(), amount)?,
            None => self.read(&key).await?,
        };
        Ok(value.map(Vec::from))
    }

    fn set(&mut self, key: String, value: Vec<u8>) -> Result<()> {
        check_size("a value of the state", value.len(), STATE_VALUE_BYTES)?;
        self.effects.expiries.remove(&key);
        self.write(key, Write::Set(Some(value.into())))
    }

    fn delete(&mut self, key: String) -> Result<()> {
        self.effects.expiries.remove(&key);
        self.write(key, Write::Set(None))
    }

    fn add(&mut self, key: String, amount: i64) -> Result<()> {
        let write = match self.effects.writes.get(&key) {
            Some(Write::Set(value)) => Write::Set(add(value.as_deref(), amount)?),
            Some(Write::Add(earlier)) => Write::Add(earlier.saturating_add(amount)),
            None => Write::Add(amount),
        };
        self.write(key, write)
    }

    fn expire(&mut self, key: String, after_ms: u64) -> Result<()> {
        self.check_key(&key)?;
        let key_size = key.len();
        if self.effects.expiries.insert(key, Duration::from_millis(after_ms)).is_some() {
            return Ok(());
        }
        if self.effects.expiries.len() > STATE_KEYS {
            return refuse(format!("the handler gave over {STATE_KEYS} keys of the state an expiry"));
        }
        self.keep(key_size)
    }

    async fn scan(&mut self, prefix: String, mut after: Option<String>) -> Result<Vec<(String, Vec<u8>)>> {
        after.iter().chain([&prefix]).try_for_each(|key| self.check_key(key))?;
        // The attempt may have deleted a whole page.
        loop {
            let stored = read(self.meter.services.scan_state(&prefix, after.as_deref())).await?;
            let last = stored.last().map(|(key, _)| key.clone());
            let is_in_page = |key: &&String| {
                key.starts_with(&prefix)
                    && Some(*key) > after.as_ref()
                    && last.as_ref().is_none_or(|last| *key <= last)
            };
            let mut keys: BTreeSet<_> = self.effects.writes.keys().filter(is_in_page).cloned().collect();
            let mut page = Vec::new();
            for (key, value) in stored {
                if !matches!(self.effects.writes.get(&key), Some(Write::Set(_)))
                    && !self.effects.reads.contains_key(&key)
                {
                    // It is refused only if the guest goes on to it.
                    if self.effects.reads.len() == STATE_KEYS
                        && keys.first().is_some_and(|first| *first < key)
                    {
                        keys.retain(|earlier| *earlier < key);
                        break;
                    }
                    self.note_read(&key, Some(value))?;
                }
                keys.insert(key);
            }
            for key in &keys {
                page.extend(self.get(key.clone()).await?.map(|value| (key.clone(), value)));
            }
            if !page.is_empty() || last.is_none() {
                return Ok(page);
            }
            after = keys.pop_last();
        }
    }
}

impl Job {
    fn check_key(&self, key: &str) -> Result<()> {
        require(self.grants.state, "state", "--allow-state")?;
        self.require_step("the state")?;
        check_size("a key of the state", key.len(), STATE_KEY_BYTES)
    }

    async fn read(&mut self, key: &str) -> Result<Option<Bytes>> {
        if let Some(value) = self.effects.reads.get(key) {
            return Ok(value.clone());
        }
        let value = read(self.meter.services.read_state(key)).await?;
        self.note_read(key, value.clone()).map(|()| value)
    }

    fn note_read(&mut self, key: &str, value: Option<Bytes>) -> Result<()> {
        if self.effects.reads.len() == STATE_KEYS {
            return refuse(format!(
                "the handler read over {STATE_KEYS} keys of the state; let a child job read on"
            ));
        }
        self.keep(key.len() + value.as_ref().map_or(0, Bytes::len))?;
        self.effects.reads.insert(key.into(), value);
        Ok(())
    }

    fn write(&mut self, key: String, write: Write) -> Result<()> {
        self.check_key(&key)?;
        let key_size = key.len();
        let size =
            |write: &Write| key_size + if let Write::Set(Some(value)) = write { value.len() } else { 0 };
        if let Some(earlier) = self.effects.writes.remove(&key) {
            self.effect_bytes -= size(&earlier);
            self.meter.shrink(size(&earlier) as u64);
        }
        if self.effects.writes.len() == STATE_KEYS {
            return refuse(format!("the handler wrote over {STATE_KEYS} keys of the state"));
        }
        self.keep(size(&write))?;
        self.effects.writes.insert(key, write);
        Ok(())
    }
}

fn add(counter: Option<&[u8]>, amount: i64) -> Result<Option<Bytes>> {
    match add_to_counter(counter, amount) {
        None => refuse("the handler added to state that is not a counter, or has overflowed"),
        sum => Ok(sum),
    }
}
