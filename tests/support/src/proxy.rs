//! A loopback proxy in front of a test's Redis, which can lose replies.

use std::{
    io::{Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    thread,
};

use crate::Redis;

/// Passes everything on, until it is told to lose a reply.
pub struct Proxy {
    port: u16,
    replies_to_lose: Arc<AtomicUsize>,
}

impl Proxy {
    /// Starts one in front of `redis`.
    pub fn start(redis: &Redis) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a free port");
        let proxy = Self {
            port: listener.local_addr().expect("it is bound").port(),
            replies_to_lose: Arc::default(),
        };
        let (upstream, replies_to_lose) = (redis.port(), Arc::downgrade(&proxy.replies_to_lose));
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let Some(replies_to_lose) = replies_to_lose.upgrade() else { return };
                let Ok(server) = TcpStream::connect(("127.0.0.1", upstream)) else { continue };
                let (client, server) = (Arc::new(client), Arc::new(server));
                let (from, to) = (client.clone(), server.clone());
                thread::spawn(move || relay(&from, &to, &AtomicUsize::new(0)));
                thread::spawn(move || relay(&server, &client, &replies_to_lose));
            }
        });
        proxy
    }

    /// Its URL.
    pub fn url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.port)
    }

    /// The next command runs, but its connection closes in place of the reply.
    pub fn lose_next_reply(&self) {
        self.replies_to_lose.fetch_add(1, SeqCst);
    }

    /// Whether every reply that was to be lost has been.
    pub fn has_lost_them(&self) -> bool {
        self.replies_to_lose.load(SeqCst) == 0
    }
}

fn relay(mut from: &TcpStream, mut to: &TcpStream, to_lose: &AtomicUsize) {
    let _ = to.set_nodelay(true);
    let mut buffer = [0; 16 << 10];
    while let Ok(count @ 1..) = from.read(&mut buffer) {
        let is_lost = to_lose.fetch_update(SeqCst, SeqCst, |left| left.checked_sub(1)).is_ok();
        if is_lost || to.write_all(&buffer[..count]).is_err() {
            break;
        }
    }
    let _ = (from.shutdown(Shutdown::Both), to.shutdown(Shutdown::Both));
}
