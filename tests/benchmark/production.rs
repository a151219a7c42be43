//! The drain with a Redis that keeps its data, and with one across a network.

use std::{
    io::{Read, Write},
    net::TcpStream,
    time::Instant,
};

use crate::{
    drain::{NO_RESULTS, PAYLOAD, drain_on, rust_handler},
    handlers,
    peers::{APALIS, BULLMQ, CELERY, SIDEKIQ},
    samples::{Samples, in_turns},
    server::{Server, Setup},
};

pub(crate) fn measure_append_only() -> bool {
    measure("with `appendonly yes`", Setup::AppendOnly)
}

pub(crate) fn measure_distant() -> bool {
    measure(&format!("with a round trip of {:.0} µs", round_trip_us()), Setup::Distant)
}

fn round_trip_us() -> f64 {
    let server = Server::start(Setup::Distant);
    let mut socket = TcpStream::connect(("127.0.0.1", server.port)).unwrap();
    let ping = |_| {
        let began = Instant::now();
        socket.write_all(b"PING\r\n").unwrap();
        socket.read_exact(&mut [0; b"+PONG\r\n".len()]).unwrap();
        began.elapsed().as_secs_f64() * 1e6
    };
    Samples::from_iter((0..200).map(ping)).median()
}

/// There is no target.
fn measure(title: &str, setup: Setup) -> bool {
    let (rust, (_js, _, js), (_python, _, python)) = (rust_handler(), handlers::js(), handlers::python());
    let ours = |handler, jobs| {
        let server = Server::start(setup);
        drain_on(&server.site(), handler, NO_RESULTS, PAYLOAD, jobs)
    };
    let [apalis, bullmq, sidekiq, celery] = [APALIS, BULLMQ, SIDEKIQ, CELERY].map(|peer| peer.on(setup));
    in_turns(
        &format!("Draining jobs {title}, in jobs/s"),
        [
            ("jobcell, Rust, fresh sandbox", &|| ours(&rust, 150_000)),
            (
                "apalis, tuned, no sandbox",
                &apalis.at_its_best(80_000, &["tuned:4x500", "tuned:8x500", "tuned:4x2000"], PAYLOAD),
            ),
            ("jobcell, JavaScript project, fresh", &|| ours(&js, 40_000)),
            (
                "BullMQ, no sandbox",
                &bullmq.at_its_best(20_000, &["500", "2x500", "2x500+pipelined"], PAYLOAD),
            ),
            ("Sidekiq, no sandbox", &sidekiq.at_its_best(20_000, &["2x5", "2x25", "2x50"], PAYLOAD)),
            ("jobcell, Python project, fresh", &|| ours(&python, 10_000)),
            ("Celery, no sandbox", &celery.at_its_best(2000, &["solo:2x1", "solo:8x1"], PAYLOAD)),
        ],
    );
    true
}
