//! Ports for servers that cannot be given a socket.

use std::{
    ops::Range,
    sync::{
        LazyLock,
        atomic::{AtomicU16, Ordering::Relaxed},
    },
};

/// Goes round the range, so that no test gets the port of another's server while that is starting or down.
pub(crate) fn next_port(ports: Range<u16>) -> u16 {
    static NEXT: LazyLock<AtomicU16> = LazyLock::new(|| rand::random_range(0..10_000).into());
    ports.start + NEXT.fetch_add(1, Relaxed) % (ports.end - ports.start)
}
