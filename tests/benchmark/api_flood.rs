//! One tenant's enqueues over HTTP, while another sends all that it can.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpStream,
    sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    time::{Duration, Instant},
};

use jobcell_test_support::wait_until;

use crate::{
    footprint::report,
    samples::{Samples, in_turns},
    site::Site,
};

const FLOODERS: usize = 200;

const QUIET_REQUESTS: usize = 1000;

const QUIET_PAUSE: Duration = Duration::from_millis(2);

/// Enqueues on one connection, and says whether that was accepted.
fn enqueuer(address: &str, token: &str) -> impl FnMut() -> bool + use<> {
    let mut stream = BufReader::new(TcpStream::connect(address).unwrap());
    let request = format!(
        "POST /v1/queues/work/jobs HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\n\r\n"
    );
    move || {
        let mut reply = Vec::new();
        stream.get_mut().write_all(request.as_bytes()).unwrap();
        stream.read_until(b'}', &mut reply).unwrap();
        reply.starts_with(b"HTTP/1.1 200")
    }
}

/// The quiet tenant's 99th percentile, in microseconds.
fn quiet_p99(flooders: usize, flags: &[&str]) -> f64 {
    let site = Site::new();
    let [loud, quiet] = ["loud", "quiet"].map(|tenant| {
        site.ok(&["tenant", "create", tenant]);
        site.line(&["token", "create", "--tenant", tenant, "--scope", "enqueue"])
    });
    let daemon = site.serve(flags);
    let address = daemon.url().replace("http://", "");
    let (is_over, sent) = (AtomicBool::new(false), AtomicU64::new(0));
    std::thread::scope(|scope| {
        for _ in 0..flooders {
            scope.spawn(|| {
                let mut enqueue = enqueuer(&address, &loud);
                while !is_over.load(Relaxed) {
                    enqueue();
                    sent.fetch_add(1, Relaxed);
                }
            });
        }
        wait_until("the flood's first burst to pass", || flooders == 0 || sent.load(Relaxed) > 3000);
        let mut enqueue = enqueuer(&address, &quiet);
        let timed = Vec::from_iter((0..QUIET_REQUESTS).map(|_| {
            std::thread::sleep(QUIET_PAUSE);
            let began = Instant::now();
            (enqueue(), began.elapsed().as_secs_f64() * 1e6)
        }));
        is_over.store(true, Relaxed);
        assert!(timed.iter().all(|(is_accepted, _)| *is_accepted));
        Samples::from_iter(timed.into_iter().map(|(_, took)| took)).percentile(99)
    })
}

pub(crate) fn measure() -> bool {
    let [alone, beside, _] = in_turns(
        "A quiet tenant's enqueue over HTTP, p99 in microseconds",
        [
            ("alone", &|| quiet_p99(0, &[])),
            ("beside a flood", &|| quiet_p99(FLOODERS, &[])),
            ("beside a flood, with no limit on its rate", &|| {
                quiet_p99(FLOODERS, &["--api-rate", "1000000"])
            }),
        ],
    );
    report("beside a flood, against alone", beside.median() / alone.median(), 2.0)
}
