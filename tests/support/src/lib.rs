//! Real servers and guests for jobcell's tests. Everything listens on loopback or a Unix socket, and
//! ends when it is dropped.

mod certificates;
mod clock;
mod database;
mod disk;
mod guests;
mod http;
mod minio;
mod network;
mod php;
mod ports;
mod process;
mod proxy;
mod redis;
mod server;
mod servers;
mod smtp;
mod wait;

pub use certificates::Certificates;
pub use clock::Clock;
pub use database::{Database, Engine, PgBouncer};
pub use disk::Disk;
pub use guests::{example_guest, preload, repository, test_guest};
pub use http::{HttpMock, Request, SilentServer};
pub use minio::{Minio, S3_CREDENTIALS};
pub use network::{Held, Host, Network};
pub use php::{Wiki, php};
pub use process::Process;
pub use proxy::Proxy;
pub use rustix::process::Signal;
pub use servers::{Servers, Topology};
pub use smtp::Smtp;
pub use wait::{DEADLINE, wait_for, wait_until, wait_up_to};

pub use crate::redis::{PASSWORD, Redis, smallest_acl, user};
