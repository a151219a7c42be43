//! What `serve` needs of this machine: its log and a private Redis.

mod aof_gaps;
pub(crate) mod logging;
mod private_key;
pub(crate) mod private_redis;
