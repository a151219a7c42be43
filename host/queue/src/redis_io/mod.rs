//! Talking to Redis, whatever the layout of the keys.

mod connection;
mod receipt;
mod script;
mod server_info;

pub(crate) use connection::Connection;
pub(crate) use receipt::Receipts;
pub(crate) use script::{Call, Script};
pub use server_info::ServerInfo;
