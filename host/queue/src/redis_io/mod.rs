//! Talking to Redis, whatever the layout of the keys.

mod connection;
mod receipt;
mod script;
mod server_info;

pub(crate) use connection::Connection;
pub(crate) use script::Call;
pub use server_info::ServerInfo;
