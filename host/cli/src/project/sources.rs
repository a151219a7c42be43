//! Tells whether a project's files have changed.

use std::{os::unix::fs::MetadataExt, path::Path};

use ignore::WalkBuilder;

const NOT_SOURCE: [&str; 3] = ["node_modules", "target", "tests"];

/// The size and time of each file whose name is `wanted`, unless it is hidden, ignored, or a case.
pub(super) fn fingerprint(root: &Path, wanted: fn(&str) -> bool) -> String {
    let walk = WalkBuilder::new(root)
        .parents(false)
        .require_git(false)
        .follow_links(true)
        .sort_by_file_name(Ord::cmp)
        .filter_entry(move |entry| {
            let name = entry.file_name().to_string_lossy();
            let is_top = entry.depth() == 1;
            wanted(&name)
                && !name.ends_with(".job")
                && name != "__pycache__"
                && !(is_top && NOT_SOURCE.contains(&&*name))
        })
        .build();
    let files =
        walk.flatten().filter_map(|entry| Some((entry.metadata().ok().filter(|it| it.is_file())?, entry)));
    files
        .map(|(file, entry)| {
            format!("{:?} {} {}.{}\n", entry.path(), file.len(), file.mtime(), file.mtime_nsec())
        })
        .collect()
}
