//! A contender's Redis: as fast as it can be, or as it is in production.

use std::{
    io::{Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::mpsc,
    thread,
    time::{Duration, Instant},
};

use jobcell_test_support::Redis;

use crate::site::Site;

/// Each way. Waking the threads that pass the bytes on takes the rest of half a millisecond.
const DELAY: Duration = Duration::from_micros(400);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Setup {
    Plain,
    /// `appendonly yes`, synced once a second.
    AppendOnly,
    /// A round trip takes a millisecond.
    Distant,
}

pub(crate) struct Server {
    redis: Redis,
    pub(crate) port: u16,
}

impl Server {
    pub(crate) fn start(setup: Setup) -> Self {
        let redis =
            Redis::start_with(&["--appendonly", if setup == Setup::AppendOnly { "yes" } else { "no" }]);
        let port = if setup == Setup::Distant { start_delay_before(redis.port()) } else { redis.port() };
        Self { redis, port }
    }

    pub(crate) fn site(&self) -> Site {
        let url = self.redis.url_for("least");
        Site::at(&url.replace(&format!(":{}", self.redis.port()), &format!(":{}", self.port))).sharing_cache()
    }
}

/// Returns its port. Unlike the tests' slow link, it reads on while bytes are under way, so it limits no throughput.
fn start_delay_before(upstream: u16) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let server = TcpStream::connect(("127.0.0.1", upstream)).unwrap();
            pass_on_late(client.try_clone().unwrap(), server.try_clone().unwrap());
            pass_on_late(server, client);
        }
    });
    port
}

fn pass_on_late(mut from: TcpStream, mut to: TcpStream) {
    let (send, under_way) = mpsc::channel();
    thread::spawn(move || {
        let mut buffer = vec![0; 256 << 10];
        while let Ok(count @ 1..) = from.read(&mut buffer) {
            let _ = send.send((Instant::now() + DELAY, buffer[..count].to_vec()));
        }
    });
    thread::spawn(move || {
        let _ = to.set_nodelay(true);
        let _ = under_way.iter().try_for_each(|(due, bytes): (Instant, Vec<u8>)| {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            to.write_all(&bytes)
        });
        let _ = to.shutdown(Shutdown::Both);
    });
}
