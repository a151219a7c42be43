//! Waiting for something to happen.

use std::time::{Duration, Instant};

/// Long enough for a busy machine. A test that passes never waits this long.
pub const DEADLINE: Duration = Duration::from_secs(60);

/// Looks until `look` finds something, and fails the test at the deadline.
#[track_caller]
pub fn wait_for<T>(what: &str, look: impl FnMut() -> Option<T>) -> T {
    wait_up_to(DEADLINE, what, look)
}

/// Like `wait_for`, for what is known to take long.
#[track_caller]
pub fn wait_up_to<T>(deadline: Duration, what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(began.elapsed() < deadline, "gave up waiting for {what}");
        std::thread::sleep((began.elapsed() / 10).clamp(Duration::from_millis(1), Duration::from_millis(50)));
    }
}

/// Looks until `holds` is true, and fails the test at the deadline.
#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || holds().then_some(()));
}
