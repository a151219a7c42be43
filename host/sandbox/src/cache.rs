//! Machine code on this machine's disk. It is run without any check, so it never comes from elsewhere.

use std::{
    fs::{self, DirBuilder, File, Permissions},
    hash::{Hash, Hasher},
    io,
    os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt},
    path::{Path, PathBuf},
    time::SystemTime,
};

use bytesize::ByteSize;
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;
use wasmtime::{Engine, Module, Precompiled, component::Component};

/// Past this, the files used longest ago are deleted.
const CAPACITY: ByteSize = ByteSize::gib(4);

pub(crate) enum Code {
    Component(Component),
    Module(Module),
}

#[derive(Clone)]
pub(crate) struct Cache {
    directory: PathBuf,
    engine: Engine,
    /// Covers Wasmtime's exact version, the CPU and the settings, which loading alone does not check.
    engine_hash: String,
}

impl Cache {
    pub(crate) fn open(directory: &Path, engine: Engine) -> io::Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(directory)?;
        if fs::metadata(directory)?.uid() != rustix::process::geteuid().as_raw() {
            return Err(io::Error::other("it belongs to another user, who could put code into it"));
        }
        fs::set_permissions(directory, Permissions::from_mode(0o700))?;
        let mut hasher = StableHasher(Sha256::new());
        engine.precompile_compatibility_hash().hash(&mut hasher);
        Ok(Self { directory: directory.to_owned(), engine, engine_hash: format!("{:016x}", hasher.finish()) })
    }

    pub(crate) fn path(&self, digest: &str) -> PathBuf {
        self.directory.join(format!("{digest}-{}.cwasm", self.engine_hash))
    }

    pub(crate) fn load(&self, path: &Path) -> wasmtime::Result<Code> {
        File::open(path)?.set_modified(SystemTime::now())?;
        let kind = Engine::detect_precompiled_file(path)?;
        // SAFETY: only this user can write to the directory, and only `store` does: it puts the compiler's
        // own output there whole, by a rename, so a file that is mapped never changes.
        unsafe {
            match kind {
                Some(Precompiled::Module) => Module::deserialize_file(&self.engine, path).map(Code::Module),
                _ => Component::deserialize_file(&self.engine, path).map(Code::Component),
            }
        }
    }

    pub(crate) fn new_file(&self) -> io::Result<NamedTempFile> {
        NamedTempFile::new_in(&self.directory)
    }

    pub(crate) fn store(&self, file: NamedTempFile, path: &Path) -> io::Result<()> {
        file.as_file().sync_all()?;
        file.persist(path)?;
        self.evict()
    }

    fn evict(&self) -> io::Result<()> {
        let mut files: Vec<_> = fs::read_dir(&self.directory)?
            .filter_map(|entry| entry.and_then(|entry| Ok((entry.metadata()?, entry.path()))).ok())
            .collect();
        files.sort_by_key(|(metadata, _)| std::cmp::Reverse(metadata.mtime()));
        let mut kept = 0;
        for (metadata, path) in files {
            kept += metadata.len();
            if kept > CAPACITY.as_u64() {
                // Another daemon may have got there first.
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}

/// The standard hasher may change between Rust releases.
struct StableHasher(Sha256);

impl Hasher for StableHasher {
    fn write(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    fn finish(&self) -> u64 {
        self.0.clone().finalize().iter().take(8).fold(0, |hash, &byte| (hash << 8) | u64::from(byte))
    }
}
