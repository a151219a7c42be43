//! Talking to Redis, whatever the layout of the keys.

mod address;
mod connection;
mod durability;
mod fault;
mod node;
mod receipt;
mod script;
mod server_info;
mod topology;

pub(crate) use connection::{Connection, Shard};
pub use durability::Durability;
pub(crate) use receipt::Receipt;
pub(crate) use script::Call;
#[cfg(test)]
pub(crate) use script::SOURCES;
pub use server_info::ServerInfo;
