//! A loopback proxy in front of a test's server, which can lose replies and fall silent.

use std::{
    io::{Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::{
        Arc, OnceLock,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    thread,
};

use crate::{Host, Network, Redis};

/// Passes everything on, until it is told otherwise.
pub struct Proxy {
    port: u16,
    orders: Arc<Orders>,
}

#[derive(Default)]
struct Orders {
    network: Network,
    upstream: OnceLock<u16>,
    replies_to_lose: AtomicUsize,
    connections: AtomicUsize,
    silent_before: AtomicUsize,
    hidden: OnceLock<&'static str>,
}

impl Proxy {
    /// Starts one in front of `redis`.
    pub fn start(redis: &Redis) -> Self {
        Self::before(redis.port())
    }

    /// Starts one in front of the server on this loopback port.
    pub fn before(upstream: u16) -> Self {
        let proxy = Self::on(&Network::default(), Host::Client);
        proxy.lead_to(upstream);
        proxy
    }

    /// For a server that must know this port before it starts.
    pub(crate) fn on(network: &Network, server: Host) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a free port");
        let orders = Arc::new(Orders { network: network.clone(), ..Orders::default() });
        let proxy = Self { port: listener.local_addr().expect("it is bound").port(), orders };
        let orders = Arc::downgrade(&proxy.orders);
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let Some(orders) = orders.upgrade() else { return };
                let number = orders.network.number_connection();
                orders.connections.store(number + 1, SeqCst);
                thread::spawn(move || orders.serve(&client, server, number));
            }
        });
        proxy
    }

    pub(crate) fn lead_to(&self, upstream: u16) {
        self.orders.upstream.get_or_init(|| upstream);
    }

    /// Its port.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// Its URL, if its server is a Redis.
    pub fn url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.port)
    }

    /// The next command runs, but its connection closes in place of the reply.
    pub fn lose_next_reply(&self) {
        self.orders.replies_to_lose.fetch_add(1, SeqCst);
    }

    /// Whether every reply that was to be lost has been.
    pub fn has_lost_them(&self) -> bool {
        self.orders.replies_to_lose.load(SeqCst) == 0
    }

    /// Spoils this word in replies, as if the server did not have it.
    pub fn hide(&self, word: &'static str) {
        self.orders.hidden.get_or_init(|| word);
    }

    /// The connections that there are now stay open, and never pass anything on again.
    pub fn fall_silent(&self) {
        self.orders.silent_before.store(self.orders.connections.load(SeqCst), SeqCst);
    }
}

impl Orders {
    fn serve(&self, client: &TcpStream, server: Host, connection: usize) -> Option<()> {
        // Redis's clients speak first, but a database's may not.
        let mut first_bytes = [0; 256];
        let count = if server == Host::Client { 0 } else { client.peek(&mut first_bytes).ok()? };
        let caller = Host::of_caller(client.peer_addr().ok()?.ip(), &first_bytes[..count]);
        // On a cut link, nobody learns that the server is down.
        self.network.carry((caller, server), connection).then_some(())?;
        let upstream = TcpStream::connect(("127.0.0.1", *self.upstream.get()?)).ok()?;
        thread::scope(|scope| {
            scope.spawn(|| self.relay([client, &upstream], (caller, server), connection, false));
            self.relay([&upstream, client], (server, caller), connection, true);
        });
        Some(())
    }

    fn relay(
        &self,
        [mut from, mut to]: [&TcpStream; 2],
        ends: (Host, Host),
        connection: usize,
        is_reply: bool,
    ) {
        let _ = to.set_nodelay(true);
        let mut buffer = vec![0; 64 << 10];
        loop {
            let count = from.read(&mut buffer).unwrap_or(0);
            if !self.network.carry(ends, connection) {
                break;
            }
            if count == 0 && !is_reply {
                // The server still has to read what was sent, and then hangs up itself.
                return drop(to.shutdown(Shutdown::Write));
            } else if count == 0 {
                break;
            } else if connection < self.silent_before.load(SeqCst) {
                continue;
            }
            if let Some(word) = self.hidden.get().filter(|_| is_reply)
                && let Some(at) = buffer[..count].windows(word.len()).position(|part| part == word.as_bytes())
            {
                buffer[at] = b'_';
            }
            let is_lost = is_reply
                && self.replies_to_lose.fetch_update(SeqCst, SeqCst, |left| left.checked_sub(1)).is_ok();
            if is_lost || to.write_all(&buffer[..count]).is_err() {
                break;
            }
        }
        let _ = (from.shutdown(Shutdown::Both), to.shutdown(Shutdown::Both));
    }
}
