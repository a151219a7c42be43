//! A connection that mends itself.

use std::{fmt, time::Duration};

use redis::{
    AsyncConnectionConfig, Cmd, ErrorKind, FromRedisValue, IntoConnectionInfo, RedisError, RedisResult,
    ServerErrorKind,
    aio::{MultiplexedConnection, PubSub},
    io::tcp::TcpSettings,
};
use tokio::{
    sync::Mutex,
    time::{Instant, sleep, timeout},
};

use super::{Call, receipt::Receipts};
use crate::{Error, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(5);
/// A call that times out may just be large, so it is sent again with twice the time, up to this.
const MAX_RESPONSE_TIMEOUT: Duration = Duration::from_secs(40);
const TRANSFER_TIMEOUT: Duration = Duration::from_secs(120);
/// A failed call is sent again until it is this old. Receipts are kept far longer.
const RESEND_FOR: Duration = Duration::from_secs(6);

/// Resends a call that met a passing fault, so every call through it must be safe to send twice.
pub(crate) struct Connection {
    client: redis::Client,
    /// Without credentials, for messages.
    address: String,
    current: Mutex<Current>,
    pub(crate) receipts: Receipts,
}

#[derive(Default)]
struct Current {
    socket: Option<MultiplexedConnection>,
    /// Keeps a late failure on an old socket from closing its successor.
    generation: u64,
    /// The last failure to connect, so that calls that waited for it do not each try again in turn.
    failure: Option<(Instant, RedisError)>,
}

impl fmt::Debug for Connection {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.address)
    }
}

impl Connection {
    /// Fails at once if the server is not there: at the start that is usually a wrong address.
    pub(crate) async fn open(url: &str) -> Result<Self> {
        let connection = Self::new(url)?;
        connection.socket().await.map_err(|error| connection.explain(&error))?;
        Ok(connection)
    }

    /// Connects at the first call.
    pub(crate) fn new(url: &str) -> Result<Self> {
        // The URL is never quoted, because it may hold a password.
        let invalid = |_: RedisError| Error::Invalid {
            what: "Redis URL",
            value: "the address given".into(),
            rule: "use redis://[USER:PASSWORD@]HOST[:PORT][/DB], rediss://… or redis+unix:///PATH".into(),
        };
        // It fails only if the program has chosen a provider already.
        #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds without CMake")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let info = url.into_connection_info().map_err(invalid)?;
        let address = info.addr().to_string();
        let client = redis::Client::open(info.set_tcp_settings(TcpSettings::default().set_nodelay(true)));
        Ok(Self {
            client: client.map_err(invalid)?,
            address,
            current: Mutex::default(),
            receipts: Receipts::default(),
        })
    }

    pub(crate) fn database(&self) -> i64 {
        self.client.get_connection_info().redis_settings().db()
    }

    /// The keys that match a pattern. It goes through every key of the server, a thousand at a time.
    pub(crate) async fn scan(&self, pattern: &str) -> Result<Vec<String>> {
        let (mut keys, mut cursor) = (Vec::new(), 0);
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
        self.resending(|mut socket| async move { command.query_async(&mut socket).await }).await
    }

    pub(crate) async fn call<T: FromRedisValue>(&self, call: &Call) -> Result<T> {
        self.resending(|mut socket| async move { call.send(&mut socket).await }).await
    }

    /// For a command that moves a component: on a socket of its own, so that no renewal waits behind it.
    pub(crate) async fn transfer<T: FromRedisValue>(&self, command: &Cmd) -> Result<T> {
        let reply = async { command.query_async(&mut self.connect(Some(TRANSFER_TIMEOUT)).await?).await };
        reply.await.map_err(|error| self.explain(&error))
    }

    pub(crate) async fn subscribe(&self, channel: &str) -> Result<PubSub> {
        let subscribed = timeout(CONNECT_TIMEOUT, async {
            let mut pubsub = self.client.get_async_pubsub().await?;
            pubsub.subscribe(channel).await?;
            Ok(pubsub)
        });
        let subscribed = subscribed.await.unwrap_or_else(|elapsed| Err(std::io::Error::from(elapsed).into()));
        subscribed.map_err(|error| self.explain(&error))
    }

    async fn resending<T, F>(&self, send: impl Fn(MultiplexedConnection) -> F) -> Result<T>
    where
        F: Future<Output = RedisResult<T>>,
    {
        let began = Instant::now();
        let (mut pause, mut patience) = (Duration::from_millis(5), RESPONSE_TIMEOUT);
        loop {
            let error = match self.socket().await {
                Ok((socket, generation)) => match timeout(patience, send(socket)).await {
                    Ok(Ok(reply)) => return Ok(reply),
                    Ok(Err(error)) => {
                        if needs_new_socket(&error) {
                            self.close(generation).await;
                        }
                        error
                    }
                    Err(elapsed) => {
                        self.close(generation).await;
                        patience *= 2;
                        if patience <= MAX_RESPONSE_TIMEOUT {
                            continue;
                        }
                        std::io::Error::from(elapsed).into()
                    }
                },
                Err(error) => error,
            };
            if !is_passing(&error) || began.elapsed() > RESEND_FOR {
                return Err(self.explain(&error));
            }
            sleep(pause).await;
            pause = (pause * 2).min(Duration::from_millis(250));
        }
    }

    async fn socket(&self) -> RedisResult<(MultiplexedConnection, u64)> {
        let asked = Instant::now();
        let mut current = self.current.lock().await;
        match &*current {
            Current { socket: Some(socket), generation, .. } => return Ok((socket.clone(), *generation)),
            Current { failure: Some((at, error)), .. } if *at >= asked => return Err(error.clone()),
            _ => {}
        }
        let connected = self.connect(None).await;
        current.generation += 1;
        current.socket = connected.as_ref().ok().cloned();
        current.failure = connected.as_ref().err().map(|error| (Instant::now(), error.clone()));
        Ok((connected?, current.generation))
    }

    async fn connect(&self, response_timeout: Option<Duration>) -> RedisResult<MultiplexedConnection> {
        let config = AsyncConnectionConfig::new()
            .set_connection_timeout(Some(CONNECT_TIMEOUT))
            .set_response_timeout(response_timeout);
        self.client.get_multiplexed_async_connection_with_config(&config).await
    }

    async fn close(&self, generation: u64) {
        let mut current = self.current.lock().await;
        if current.generation == generation {
            current.socket = None;
        }
    }

    fn explain(&self, error: &RedisError) -> Error {
        let (address, reason) = (self.address.clone(), error.to_string());
        let detail = error.detail().unwrap_or_default();
        if has_code(error, "OOM") {
            return Error::RedisFull { address };
        }
        let help = match error.code() {
            Some("FORMAT") => return Error::UnknownFormat { address, format: detail.to_owned() },
            Some("QUOTA") => {
                let (quota, limit) = detail.split_once(' ').unwrap_or_default();
                return Error::QuotaExceeded {
                    quota: quota.into(),
                    limit: limit.parse().unwrap_or_default(),
                };
            }
            Some("BATCH") => return Error::UnknownBatch(detail.into()),
            Some("SEALED") => return Error::BatchSealed(detail.into()),
            Some("TENANT") => return detail.parse().map_or_else(|invalid| invalid, Error::UnknownTenant),
            _ if is_passing(error) => return Error::Unreachable { address, reason },
            _ if error.kind() == ErrorKind::AuthenticationFailed || has_code(error, "NOAUTH") => {
                "give the right user and password, as in redis://USER:PASSWORD@HOST"
            }
            _ if has_code(error, "NOPERM") => "allow the command in this user's ACL",
            _ if has_code(error, "WRONGTYPE") => "another program uses jobcell's keys; set another `prefix`",
            _ => "jobcell needs Redis 6.2 or later, or Valkey; the server's log may say more",
        };
        Error::Refused { address, reason, help }
    }
}

/// Redis 6.2 buries the code of an error inside a script in the text of another.
fn has_code(error: &RedisError, code: &str) -> bool {
    error.code() == Some(code)
        || error.detail().is_some_and(|text| text.split([' ', '-']).any(|word| word == code))
}

/// A silent socket, and one to a demoted primary, stay open but are of no more use.
fn needs_new_socket(error: &RedisError) -> bool {
    error.is_io_error() || has_code(error, "READONLY")
}

fn is_passing(error: &RedisError) -> bool {
    use ServerErrorKind::{BusyLoading, MasterDown, NoScript, TryAgain};
    needs_new_socket(error)
        || has_code(error, "BUSY")
        || matches!(error.kind(), ErrorKind::Server(BusyLoading | MasterDown | NoScript | TryAgain))
}
