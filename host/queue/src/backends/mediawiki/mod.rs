//! MediaWiki's JobQueueRedis, worked in place. `lua/mediawiki/` changes its keys.

pub(crate) mod blob;
mod keys;
mod names;
mod new_blob;
pub(crate) mod queue;
pub(super) mod release_time;
pub(crate) mod wiki;
