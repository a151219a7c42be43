//! A confined daemon can start no program. So a small process, the launcher, starts its compilers and its private Redis.

pub(crate) mod client;
pub(crate) mod protocol;
pub(crate) mod server;
