//! What a long backlog, many tenants and many queues cost.

use std::{
    io::{Read, Write},
    net::TcpStream,
    time::{Duration, Instant},
};

use jobcell_queue::NewJob;
use jobcell_test_support::{DEADLINE, test_guest};

use crate::{
    drain::{NO_RESULTS, PAYLOAD, drain, rust_handler},
    samples::{compare, in_turns},
    site::Site,
    tenants::{create_tenants, tenant_name},
};

pub(crate) fn measure_backlog() -> bool {
    let rust = rust_handler();
    let [short, long] = in_turns(
        "Draining a backlog, in jobs/s",
        [
            ("of 200,000", &|| drain(&rust, NO_RESULTS, PAYLOAD, 200_000)),
            ("of 2 million", &|| drain(&rust, NO_RESULTS, PAYLOAD, 2_000_000)),
        ],
    );
    compare("the long against the short", &long, &short, 0.9)
}

pub(crate) fn measure_tenants() -> bool {
    let [one, many] = in_turns(
        "Draining 400,000 jobs of tenants that each have their own component, in jobs/s",
        [("1 tenant", &|| drain_tenants(1)), ("1,000 tenants", &|| drain_tenants(1000))],
    );
    compare("1,000 against 1", &many, &one, 0.7)
}

/// A job of each tenant goes first, untimed, so that the components are compiled. The daemon that is timed loads them.
fn drain_tenants(tenants: u32) -> f64 {
    const JOBS: u32 = 400_000;
    let site = Site::new().sharing_cache_named(&format!("cache-of-{tenants}-tenants"));
    create_tenants(&site, tenants, &std::fs::read(test_guest("field")).unwrap(), NewJob::new(PAYLOAD), 1);
    site.start(&["serve", "--until-idle"]).finish_within(10 * DEADLINE).ok();
    site.with_client(async |client| {
        let queue = |number| client.tenant(&tenant_name(number)).unwrap().queue("work").unwrap();
        let queues = Vec::from_iter((0..tenants).map(queue));
        for queue in &queues {
            queue.enqueue_many((0..JOBS / tenants).map(|_| NewJob::new(PAYLOAD))).await.unwrap();
        }
        let (began, _daemon) = (Instant::now(), site.start(&["serve"]));
        // Counting a thousand queues would take long, so only the first that is not empty is watched.
        for queue in &queues {
            while queue.counts().await.unwrap().pending() > 0 {
                assert!(began.elapsed() < 2 * DEADLINE, "the jobs did not all end");
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
        }
        let rate = f64::from(JOBS) / began.elapsed().as_secs_f64();
        for queue in &queues {
            assert_eq!(queue.counts().await.unwrap().done, u64::from(JOBS / tenants + 1));
        }
        rate
    })
}

pub(crate) fn measure_status() -> bool {
    let site = Site::new();
    create_tenants(&site, 1000, b"never loaded", NewJob::new(PAYLOAD), 1000);
    site.with_client(async |client| {
        for number in 0..1000 {
            client.tenant(&tenant_name(number)).unwrap().pause(None).await.unwrap();
        }
    });
    let (daemon, token) = (site.serve(&[]), site.ok(&["token", "create", "--scope", "admin"]));
    let get = |path: &str| {
        let mut stream = TcpStream::connect(daemon.url().trim_start_matches("http://")).unwrap();
        write!(stream, "GET {path} HTTP/1.0\r\nAuthorization: Bearer {}\r\n\r\n", token.trim()).unwrap();
        let mut reply = String::new();
        stream.read_to_string(&mut reply).unwrap();
        assert!(reply.contains(" 200 "), "{reply}");
        reply
    };
    let milliseconds = |work: &dyn Fn()| {
        let began = Instant::now();
        work();
        began.elapsed().as_secs_f64() * 1000.0
    };
    let overview = || {
        let [.., queues] = ["/v1/me", "/v1/activity", "/v1/queues"].map(get);
        assert_eq!(queues.matches(r#""ready":1000"#).count(), 1000);
    };
    let times = in_turns(
        "With a million jobs in 1,000 queues, in ms (target: under 200)",
        [
            ("status", &|| milliseconds(&|| assert_eq!(site.ok(&["status"]).lines().count(), 1001))),
            ("the calls of the dashboard's overview", &|| milliseconds(&overview)),
            ("/metrics", &|| milliseconds(&|| drop(get("/metrics")))),
        ],
    );
    times.iter().all(|samples| samples.median() < 200.0)
}
