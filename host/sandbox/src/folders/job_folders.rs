//! One attempt's `/in`, `/out` and `/tmp`.

use std::{
    fs, io,
    path::{Component, Path, PathBuf},
};

use super::{
    scratch::{Folder, Scratch},
    walk::{self, LocalFile},
};

pub(crate) const IN: &str = "in";

pub(crate) const OUT: &str = "out";

pub(crate) const TMP: &str = "tmp";

/// One attempt's `/in`, `/out` and `/tmp`. Dropping it removes them, which blocks.
pub struct JobFolders(Folder);

impl JobFolders {
    /// All three are empty.
    pub fn new(scratch: &Scratch) -> io::Result<Self> {
        let folder = scratch.folder()?;
        [IN, OUT, TMP].iter().try_for_each(|name| fs::create_dir(folder.path().join(name)))?;
        Ok(Self(folder))
    }

    /// For [`Attempt::folders`](crate::Attempt::folders).
    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// Where to put the file that the guest is to see as `/in/NAME`. It makes the folders on the way.
    pub fn input_path(&self, name: &str) -> io::Result<PathBuf> {
        self.path_in(IN, name)
    }

    /// The same, for `/out/NAME`.
    pub fn output_path(&self, name: &str) -> io::Result<PathBuf> {
        self.path_in(OUT, name)
    }

    fn path_in(&self, folder: &str, name: &str) -> io::Result<PathBuf> {
        let path = below(&self.path().join(folder), name).ok_or(io::ErrorKind::InvalidFilename)?;
        path.parent().map_or(Ok(()), fs::create_dir_all).map(|()| path)
    }

    /// What is in `/out`, in order of name.
    pub fn output_files(&self) -> io::Result<Vec<LocalFile>> {
        walk::files(&self.path().join(OUT))
    }
}

/// `None` for a path that would lead out of the folder. Guests can make no links, so the text alone decides.
pub(crate) fn below(folder: &Path, relative: impl AsRef<Path>) -> Option<PathBuf> {
    let stays = |part| matches!(part, Component::Normal(_) | Component::CurDir);
    relative.as_ref().components().all(stays).then(|| folder.join(relative))
}
