//! Notices changes to a run's `/out` that no finished step has made.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    path::{Path, PathBuf},
};

use crate::folders::walk;

pub(super) struct Output {
    /// `None` for a handler without files.
    folder: Option<PathBuf>,
    seen: u64,
}

impl Output {
    pub(super) fn new(folder: Option<PathBuf>) -> Self {
        Self { seen: folder.as_deref().map_or(0, fingerprint), folder }
    }

    /// Whether a file has changed since the last call.
    pub(super) fn take_change(&mut self) -> bool {
        let now = self.folder.as_deref().map_or(0, fingerprint);
        std::mem::replace(&mut self.seen, now) != now
    }
}

/// Empty folders are not stored, so they do not count.
fn fingerprint(folder: &Path) -> u64 {
    let of_file = |entry: walkdir::DirEntry| {
        let metadata = entry.metadata().ok().filter(|metadata| metadata.is_file())?;
        let mut hasher = DefaultHasher::new();
        (entry.path(), metadata.len(), metadata.modified().ok()).hash(&mut hasher);
        Some(hasher.finish())
    };
    walk::entries(folder).flatten().filter_map(of_file).fold(0, u64::wrapping_add)
}
