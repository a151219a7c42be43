//! What a tenant's handlers have printed lately, and how their attempts have failed.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    Error, Result, Tenant,
    model::json::{from_json, to_json},
};

/// One attempt. Its texts are the handler's own.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct LogEntry {
    /// When the entry was stored, on Redis's clock.
    #[serde(skip)]
    pub at: Option<Timestamp>,
    /// The job's id.
    pub id: String,
    /// The job's type.
    pub job_type: String,
    /// Which attempt it was.
    pub attempt: u32,
    /// `done`, `snoozed`, or the cause of its failure.
    pub outcome: String,
    /// The start of its result, or the message that it ended with.
    pub message: String,
    /// The end of what it printed.
    pub output: String,
    /// The id of the trace that the job belongs to.
    pub trace_id: Option<String>,
    /// How many entries were left out before this one, because they came too fast.
    pub skipped: u64,
}

impl Tenant {
    /// For workers: adds to the log, which keeps the last 1,000 entries until a day passes without any.
    #[doc(hidden)]
    pub async fn log(&self, entries: &[LogEntry]) -> Result<()> {
        let store = self.store();
        let receipt = store.connection.receipts.take();
        let keys = [self.log_key(), receipt.key(&store.scratch_prefix(self.name()))];
        let mut call = store.tenant_call("daemon/log", self.name(), &keys);
        call.arg(receipt.call).arg(entries.iter().map(to_json).collect::<Vec<_>>());
        store.connection.call(&call).await
    }

    /// Up to `limit` entries, oldest first: those after a cursor, or else the last ones. Also returns the cursor
    /// to go on from.
    pub async fn read_log(&self, after: Option<&str>, limit: usize) -> Result<(Vec<LogEntry>, String)> {
        let read = match after {
            Some(cursor) if millisecond(cursor).is_none() => {
                return Err(Error::invalid("cursor", cursor, "pass on the `next` of the page before"));
            }
            Some(cursor) => {
                redis::cmd("XRANGE").arg(self.log_key()).arg(format!("({cursor}")).arg("+").take()
            }
            None => redis::cmd("XREVRANGE").arg(self.log_key()).arg("+").arg("-").take(),
        };
        let mut found: Vec<(String, (String, String))> =
            self.store().connection.query({ read }.arg("COUNT").arg(limit.max(1))).await?;
        if after.is_none() {
            found.reverse();
        }
        let next = found.last().map(|(cursor, _)| &**cursor).or(after).unwrap_or("0-0").to_owned();
        let entries = found.iter().take(limit).map(|(cursor, (_, json))| {
            let at = millisecond(cursor).and_then(|ms| Timestamp::from_millisecond(ms).ok());
            Ok(LogEntry { at, ..from_json("the log", json.as_bytes())? })
        });
        Ok((entries.collect::<Result<_>>()?, next))
    }

    fn log_key(&self) -> String {
        self.store().tenant_key(self.name(), "x-log")
    }
}

fn millisecond(cursor: &str) -> Option<i64> {
    let (ms, sequence) = cursor.split_once('-')?;
    sequence.parse::<u32>().and(ms.parse()).ok()
}
