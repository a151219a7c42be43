//! Which daemons there are.

use std::{collections::BTreeMap, time::Duration};

use bytes::Bytes;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    Client, Result, TenantName,
    backends::native::keys::DAEMONS,
    model::{
        json::{to_json, unstamp},
        placement::Placement,
    },
};

/// A daemon announces itself every second.
const ALIVE_FOR: Duration = Duration::from_secs(5);

/// What a daemon says of itself.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Daemon {
    /// Random, and new at each start.
    pub id: String,
    /// Its machine's name.
    pub host: String,
    /// Its process.
    pub pid: u32,
    /// jobcell's version.
    pub version: String,
    /// When it started, on its own clock.
    pub started_at: Option<Timestamp>,
    /// How many jobs it may run at once.
    pub concurrency: u64,
    /// How many it is running.
    pub running: u64,
    /// Their memory.
    pub memory_bytes: u64,
    /// Why it claims nothing, if it does not.
    pub obstacle: Option<String>,
    /// Some of the queues whose handlers it cannot load, each with the reason.
    pub broken: BTreeMap<String, String>,
    /// What has lately kept it from running jobs with files.
    pub file_problem: Option<String>,
    /// Some of the connections that it cannot use, as `TENANT/NAME`, each with the reason.
    pub connection_problems: BTreeMap<String, String>,
    /// The queues that it works.
    #[doc(hidden)]
    pub placement: Placement,
    /// Which of `seccomp` and `landlock` confine it.
    pub confinement: Vec<String>,
    /// The newest format that it can read, or 0 for a release that does not say.
    pub format: u32,
    /// For how long it has been silent. One that was killed is listed for five minutes.
    #[serde(skip)]
    pub silent_for: Duration,
}

impl Daemon {
    /// Whether it has been heard of in the last seconds.
    pub fn is_alive(&self) -> bool {
        self.silent_for < ALIVE_FOR
    }
}

impl Client {
    /// For workers: says that a daemon is alive or, with `has_stopped`, that it is no more.
    #[doc(hidden)]
    pub async fn announce(&self, daemon: &Daemon, has_stopped: bool) -> Result<()> {
        let mut call = self.store().fleet_call("daemon/presence", self.daemons_key());
        call.arg(&daemon.id).arg(if has_stopped { String::new() } else { to_json(daemon) });
        self.store().connection.call(&call).await
    }

    /// The daemons, oldest first.
    pub async fn daemons(&self) -> Result<Vec<Daemon>> {
        let records: Vec<Bytes> =
            self.store().connection.query(redis::cmd("HVALS").arg(self.daemons_key())).await?;
        let now = self.store().now(&TenantName::default()).await?;
        let read = |(at, json): (Option<Timestamp>, Bytes)| {
            let silent_for = now.duration_since(at.unwrap_or_default()).try_into().unwrap_or_default();
            Some(Daemon { silent_for, ..serde_json::from_slice(&json).ok()? })
        };
        // One tenant's daemon can write here, so a record that is damaged must hide no other.
        let mut daemons = Vec::from_iter(records.into_iter().map(unstamp).filter_map(read));
        daemons.retain(|daemon| daemon.silent_for < 60 * ALIVE_FOR);
        daemons.sort_by_key(|daemon| daemon.started_at);
        Ok(daemons)
    }

    /// Those of [`daemons`](Self::daemons) that are up.
    #[doc(hidden)]
    pub async fn living_daemons(&self) -> Result<Vec<Daemon>> {
        Ok(self.daemons().await?.into_iter().filter(Daemon::is_alive).collect())
    }

    fn daemons_key(&self) -> String {
        self.store().partition_key(&TenantName::default(), DAEMONS)
    }
}
