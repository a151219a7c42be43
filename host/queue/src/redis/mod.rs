//! Talking to Redis, whatever the backend: connections, topologies and scripts.

pub(crate) mod address;
mod bundle;
pub(crate) mod commands;
pub(crate) mod connection;
mod durability;
mod fair_share;
mod fault;
pub(crate) mod key_table;
mod node;
pub(crate) mod receipt;
pub(crate) mod script;
pub(crate) mod server_info;
mod tls;
mod topology;
