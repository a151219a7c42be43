//! Handlers, with their policies, config and secrets.

pub(crate) mod handler;
pub(crate) mod operator_limits;
pub(crate) mod policy;
pub(crate) mod rate;
pub(crate) mod secret_key;
pub(crate) mod variables;
