//! Names, ids, jobs, options and settings: plain data, with no I/O.

pub(crate) mod claims;
pub(crate) mod deployment;
pub(crate) mod duration;
pub(crate) mod error;
pub(crate) mod files;
pub(crate) mod handlers;
pub(crate) mod jobs;
pub(crate) mod json;
pub(crate) mod name;
pub(crate) mod name_rules;
pub(crate) mod options;
pub(crate) mod partition;
pub(crate) mod placement;
pub(crate) mod tenant_settings;
pub(crate) mod text;
pub(crate) mod words;
