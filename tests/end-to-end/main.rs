//! The real binary, with a real Redis and real guests. One test binary, because each takes a while to link.

mod api;
mod commands;
mod daemons;
mod deploy;
mod examples;
mod input;
mod private_redis;
mod sandbox;
mod site;
