//! The keys that several backends have.

use crate::redis::key_table::Key;

pub(crate) const FORMAT: Key = Key::string("format", "format");

/// The structures of MediaWiki's JobQueueRedis, which jobcell's own queues build on.
pub(crate) const BASE_QUEUE: &[Key] = &[
    Key::list("unclaimed", "l-unclaimed").usual(),
    Key::zset("delayed", "z-delayed").usual(),
    Key::zset("claimed", "z-claimed").usual(),
    Key::zset("abandoned", "z-abandoned"),
    Key::hash("id_by_sha1", "h-idBySha1"),
    Key::hash("sha1_by_id", "h-sha1ById"),
    Key::hash("attempts", "h-attempts").usual(),
    Key::hash("data", "h-data").usual(),
];

/// What only jobcell knows of a queue, in every backend.
pub(crate) const RECORDS: &[Key] = &[
    Key::hash("meta", "h-meta").usual(),
    Key::hash("failures", "h-failures"),
    Key::hash("leases", "h-leases").usual(),
    Key::zset("lease_ends", "z-leases").usual(),
    Key::hash("results", "h-results").usual(),
    Key::list("result_order", "l-results").usual(),
    Key::hash("expiring", "h-memos"),
    Key::zset("expiring_ends", "z-memos"),
    Key::hash("queue_info", "h-state").usual(),
];

/// Who has claimed each job of a queue that PHP works too.
pub(crate) const OWNERS: Key = Key::hash("owners", "h-owners");
