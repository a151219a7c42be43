//! The keys of a Drupal queue. Drupal 8's lease keys are not among them, because no caller can know which items a
//! claim will get.

use crate::{
    backends::shared::keys::{FORMAT, OWNERS, RECORDS},
    redis::key_table::{Key, KeyTable},
};

/// Drupal 8 calls it `items`.
pub(super) const DATA: Key = Key::hash("data", "data").usual();
/// Drupal 8 calls it `avail`.
pub(super) const UNCLAIMED: Key = Key::list("unclaimed", "queued").usual();
/// How often we have reset the counter.
pub(super) const GENERATION: Key = Key::string("generation", "generation");

/// What we keep beside Drupal's keys.
pub(super) const OURS: &[Key] = &[
    Key::hash("attempts", "h-attempts").usual(),
    Key::zset("delayed", "z-delayed").usual(),
    Key::zset("abandoned", "z-abandoned"),
    Key::hash("unleased", "h-unleased"),
];

pub(super) static TABLE: KeyTable = KeyTable {
    backend: "drupal",
    shared: &[&[FORMAT, GENERATION, Key::string("counter", "counter")]],
    of_jobs: &[
        &[DATA, UNCLAIMED, Key::list("claimed", "claimed").usual(), Key::hash("leave", "leave")],
        OURS,
        &[OWNERS],
        RECORDS,
    ],
    of_handler: &[],
};
