//! Waiting until a write is safe.

use std::time::Duration;

use redis::{Cmd, RedisResult, aio::MultiplexedConnection};
use serde::Deserialize;

use super::receipt;
use crate::{Error, Result, policy::millis};

const MAX_TIMEOUT: Duration = Duration::from_secs(30);

/// What an enqueue waits for before it is confirmed. Start from the default, which is nothing, and change fields.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Durability {
    /// This many replicas have the job.
    pub replicas: u32,
    /// The primary, and those replicas, have it on disk. It needs Redis 7.2 and `appendonly yes`.
    pub fsync: bool,
    /// After this long the enqueue fails with [`Error::NotDurable`]. Default: 2 s; at most 30 s.
    #[serde(with = "humantime_serde")]
    pub timeout: Duration,
}

impl Default for Durability {
    fn default() -> Self {
        Self { replicas: 0, fsync: false, timeout: Duration::from_secs(2) }
    }
}

impl Durability {
    pub(super) fn is_off(&self) -> bool {
        self.replicas == 0 && !self.fsync
    }

    pub(crate) fn validate(&self) -> Result<()> {
        // To Redis, 0 means for ever.
        let is_sane = (Duration::from_millis(1)..=MAX_TIMEOUT).contains(&self.timeout);
        let invalid =
            || Error::invalid("durability timeout", &format!("{:?}", self.timeout), "use 1ms to 30s");
        is_sane.then_some(()).ok_or_else(invalid)
    }

    /// A command that fails where [`wait`](Self::wait) always would.
    pub(super) fn probe(&self) -> Cmd {
        Self { replicas: 0, timeout: Duration::from_millis(1), ..*self }.command()
    }

    /// Returns what is missing. `socket` must be the one that the script was sent on, or the server could be
    /// another, without the job.
    pub(super) async fn wait(
        &self,
        socket: &mut MultiplexedConnection,
        receipt: &str,
    ) -> RedisResult<Option<String>> {
        // Redis waits for this socket's last real write, and a call that was sent again has made none.
        redis::cmd("PEXPIRE").arg(receipt).arg(millis(receipt::KEPT_FOR)).exec_async(socket).await?;
        let (on_disk, replicas): (bool, u32) = match self.fsync {
            true => self.command().query_async(socket).await?,
            false => (true, self.command().query_async(socket).await?),
        };
        let too_few = || format!("only {replicas} of {} replicas have confirmed", self.replicas);
        Ok((!on_disk)
            .then(|| "its disk has not confirmed".into())
            .or((replicas < self.replicas).then(too_few)))
    }

    fn command(&self) -> Cmd {
        let mut command = if self.fsync { redis::cmd("WAITAOF").arg(1).take() } else { redis::cmd("WAIT") };
        command.arg(self.replicas).arg(millis(self.timeout)).take()
    }
}
