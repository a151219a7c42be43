//! A connection that mends itself, and follows the keys from server to server.

use std::{fmt, sync::Arc, time::Duration};

use futures_util::future::BoxFuture;
use redis::{
    Arg, Cmd, FromRedisValue, RedisError, RedisResult,
    aio::{MultiplexedConnection, PubSub},
};
use tokio::time::{Instant, sleep};

use super::{
    address::Address,
    fair_share::FairShare,
    fault::{explain, is_passing, silence},
    node::{Node, Socket},
    receipt::Receipts,
    script::Call,
    topology::{Topology, slot_of},
};
use crate::{Durability, Error, Result, TenantName};

const RESPONSE_TIMEOUT: Duration = Duration::from_secs(5);

/// A call that times out may just be large, so it is sent again with twice the time, up to this.
const MAX_RESPONSE_TIMEOUT: Duration = Duration::from_secs(40);

const TRANSFER_TIMEOUT: Duration = Duration::from_secs(120);

/// A failed call is sent again until it is this old. Receipts are kept far longer.
const RESEND_FOR: Duration = Duration::from_secs(6);

/// Resends a call that met a passing fault, so every call through it must be safe to send twice.
pub(crate) struct Connection {
    topology: Arc<Topology>,
    durability: Durability,
    shares: Arc<FairShare>,
    pub(crate) receipts: Receipts,
}

/// Names the server that has some keys, whichever that is at the time.
#[derive(Clone, Copy)]
pub(crate) struct Shard(u16);

impl fmt::Debug for Connection {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.topology.address.label)
    }
}

impl Shard {
    pub(crate) fn of_tag(tag: &str) -> Self {
        Self(slot_of(tag.as_bytes()))
    }

    /// Every key of jobcell's own has a hash tag, and stands before any other argument with a brace.
    fn of(command: &Cmd) -> Self {
        let tag = command.args_iter().find_map(|argument| match argument {
            Arg::Simple(word) => word.split(|byte| b"{}".contains(byte)).nth(1),
            _ => None,
        });
        Self(slot_of(tag.unwrap_or_default()))
    }
}

impl Connection {
    /// Fails at once if no server is there: at the start that is usually a wrong address.
    pub(crate) async fn open(url: &str, durability: Durability) -> Result<Self> {
        let connection = Self::new(url, durability)?;
        let reached = async {
            connection.topology.look().await?;
            if !connection.is_cluster() {
                connection.topology.primary(0).await?.shared_socket().await?;
            }
            Ok(())
        };
        reached.await.map_err(|error| connection.explain(&error))?;
        if durability.fsync {
            // It must fail now, and not after a job has been stored.
            match connection.query::<()>(&durability.probe()).await {
                Ok(()) | Err(Error::Unreachable { .. }) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(connection)
    }

    /// Connects at the first call.
    pub(crate) fn new(url: &str, durability: Durability) -> Result<Self> {
        let (shares, receipts) = Default::default();
        Ok(Self { topology: Topology::new(Address::parse(url)?), durability, shares, receipts })
    }

    /// Has each tenant's calls count together with its calls through `other`.
    pub(crate) fn sharing_with(self, other: &Self) -> Self {
        Self { shares: other.shares.clone(), ..self }
    }

    pub(crate) fn database(&self) -> i64 {
        self.topology.address.first.get_connection_info().redis_settings().db()
    }

    pub(crate) fn is_cluster(&self) -> bool {
        self.topology.is_cluster()
    }

    /// One for each primary, with its address.
    pub(crate) async fn shards(&self) -> Result<Vec<(Shard, String)>> {
        let listed = async {
            self.topology.look().await?;
            let mut shards = Vec::new();
            for slot in self.topology.shards() {
                shards.push((Shard(slot), self.topology.primary(slot).await?.address()));
            }
            Ok(shards)
        };
        listed.await.map_err(|error| self.explain(&error))
    }

    /// The keys that match a pattern. It goes through every key of their server, a thousand at a time.
    pub(crate) async fn scan(&self, pattern: &str) -> Result<Vec<String>> {
        let mut keys = Vec::new();
        let mut cursor = 0;
        loop {
            let mut scan = redis::cmd("SCAN");
            let (next, page): (u64, Vec<Vec<u8>>) =
                self.query(scan.arg(cursor).arg("MATCH").arg(pattern).arg("COUNT").arg(1000)).await?;
            keys.extend(page.into_iter().filter_map(|key| String::from_utf8(key).ok()));
            if next == 0 {
                return Ok(keys);
            }
            cursor = next;
        }
    }

    pub(crate) async fn query<T: FromRedisValue>(&self, command: &Cmd) -> Result<T> {
        self.query_at(Shard::of(command), command).await
    }

    /// For a command that names no key.
    pub(crate) async fn query_at<T: FromRedisValue>(&self, shard: Shard, command: &Cmd) -> Result<T> {
        let send = |mut socket| async move { command.query_async(&mut socket).await };
        self.resending(shard, Socket::Shared, RESPONSE_TIMEOUT, send).await
    }

    pub(crate) async fn call<T: FromRedisValue>(&self, call: &Call) -> Result<T> {
        let send = |mut socket| async move { call.send(&mut socket).await };
        self.resending(Shard::of(call.command()), Socket::Shared, RESPONSE_TIMEOUT, send).await
    }

    /// For a call that may move many bytes: `send` runs once the tenant has room for the call and its reply.
    pub(crate) async fn within_share<T>(
        &self,
        tenant: &TenantName,
        (call, reply_bytes): (&Call, usize),
        send: BoxFuture<'_, T>,
    ) -> T {
        self.shares.run(tenant, call.bytes() + reply_bytes, send).await
    }

    /// For a script that writes `receipt`. It also waits for what the [`Durability`] asks.
    pub(crate) async fn call_durably<T: FromRedisValue>(&self, call: &Call, receipt: &str) -> Result<T> {
        if self.durability.is_off() {
            return self.call(call).await;
        }
        let send = |mut socket| async move {
            let reply: redis::Value = call.send(&mut socket).await?;
            Ok((reply, self.durability.wait(&mut socket, receipt).await?))
        };
        let patience = RESPONSE_TIMEOUT + self.durability.timeout;
        match self.resending(Shard::of(call.command()), Socket::Own, patience, send).await? {
            (reply, None) => T::from_redis_value(reply).map_err(|error| self.explain(&error.into())),
            (_, Some(reason)) => Err(Error::NotDurable { address: format!("{self:?}"), reason }),
        }
    }

    /// For a command that moves a component.
    pub(crate) async fn transfer<T: FromRedisValue>(&self, command: &Cmd) -> Result<T> {
        let send = |mut socket| async move { command.query_async(&mut socket).await };
        self.resending(Shard::of(command), Socket::Own, TRANSFER_TIMEOUT, send).await
    }

    /// At any primary, since a Cluster passes messages on to all.
    pub(crate) async fn subscribe(&self, channel: &str) -> Result<PubSub> {
        let slot = slot_of(&rand::random::<[u8; 2]>());
        let subscribed = async { self.topology.primary(slot).await?.subscribe(channel).await };
        subscribed.await.map_err(|error| self.explain(&error))
    }

    async fn resending<T, F: Future<Output = RedisResult<T>>>(
        &self,
        Shard(slot): Shard,
        socket: Socket,
        mut patience: Duration,
        send: impl Fn(MultiplexedConnection) -> F,
    ) -> Result<T> {
        let began = Instant::now();
        let mut pause = Duration::from_millis(5);
        loop {
            let node = self.topology.primary(slot).await;
            let reply = match &node {
                Ok(node) => node.send(socket, patience, &send).await,
                Err(error) => Some(Err(error.clone())),
            };
            patience *= if reply.is_none() { 2 } else { 1 };
            let may_be_large = reply.is_none() && patience <= MAX_RESPONSE_TIMEOUT;
            let error = match reply.unwrap_or_else(|| Err(silence())) {
                Ok(reply) => return Ok(reply),
                Err(error) => error,
            };
            let has_moved = node.as_ref().is_ok_and(|node| self.topology.follow(slot, node, &error));
            if node.is_ok() && is_passing(&error) {
                // If nobody answers, the server that is known stays the best guess.
                let _ = self.topology.look().await;
            }
            let address = node.as_ref().map_or_else(|_| format!("{self:?}"), |node| node.address());
            if !has_moved && !is_passing(&error) {
                return Err(explain(&error, address));
            }
            // In a Cluster, calls for other shards may be in line behind this one.
            let is_lasting = |node: Arc<Node>| node.address() == address && node.away_for() > RESEND_FOR;
            let is_shard_down = self.is_cluster() && self.topology.known(slot).is_some_and(is_lasting);
            if (is_shard_down || began.elapsed() > RESEND_FOR) && !may_be_large {
                return Err(Error::Unreachable { address, reason: error.to_string() });
            }
            sleep(pause).await;
            pause = (pause * 2).min(Duration::from_millis(250));
        }
    }

    fn explain(&self, error: &RedisError) -> Error {
        explain(error, format!("{self:?}"))
    }
}
