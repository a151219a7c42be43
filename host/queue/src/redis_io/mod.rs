//! Talking to Redis, whatever the layout of the keys.

mod connection;
mod receipt;
mod script;
mod server_info;

pub(crate) use connection::Connection;
pub(crate) use script::Call;
#[cfg(test)]
pub(crate) use script::SOURCES;
pub use server_info::ServerInfo;
