//! Outbound HTTP, behind `wasi:http`.

mod access;
mod address;
mod clients;
mod origin;
mod session;

pub use access::HttpAccess;
pub(crate) use clients::Clients;
pub use origin::{Origin, OriginError};
pub(crate) use session::Session;
pub use session::Traffic;
