//! What `serve` needs of this machine: its log, its paths and a private Redis.

mod aof_gaps;
pub(crate) mod api_threads;
pub(crate) mod logging;
pub(crate) mod paths;
mod private_key;
pub(crate) mod private_redis;
