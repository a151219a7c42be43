//! What goes into an attempt and what comes out: plain data, with no Wasmtime.

pub(crate) mod attempt;
pub(crate) mod batch;
pub(crate) mod blob;
pub(crate) mod effects;
pub(crate) mod error;
pub(crate) mod grants;
pub(crate) mod http_access;
pub(crate) mod limits;
pub(crate) mod origin;
pub(crate) mod run_services;
pub(crate) mod services;
pub(crate) mod source;
pub(crate) mod span;
pub(crate) mod verdict;
