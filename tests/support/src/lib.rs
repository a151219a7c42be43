//! Real servers and guests for jobcell's tests. Everything listens on loopback or a Unix socket, and
//! ends when it is dropped.

mod guests;
mod http;
mod php;
mod process;
mod proxy;
mod redis;
mod wait;

pub use guests::{example_guest, repository, test_guest};
pub use http::{HttpMock, Request};
pub use php::{Wiki, php};
pub use process::Process;
pub use proxy::Proxy;
pub use rustix::process::Signal;
pub use wait::{DEADLINE, wait_for, wait_until, wait_up_to};

pub use crate::redis::Redis;
