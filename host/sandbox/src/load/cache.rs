//! Machine code on this machine's disk. It is only checked for damage, so it never comes from elsewhere.

use std::{
    fs::{self, DirBuilder, File, Permissions},
    hash::{Hash, Hasher},
    io::{self, BufRead, BufReader},
    os::{
        fd::AsRawFd,
        unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt},
    },
    path::{Path, PathBuf},
    time::SystemTime,
};

use bytesize::ByteSize;
use rustix::fs::{MemfdFlags, memfd_create};
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;
use wasmtime::{Engine, Module, Precompiled, component::Component};

/// Past this, the files used longest ago are deleted.
const CAPACITY: ByteSize = ByteSize::gib(4);

/// Goes up when jobcell itself compiles differently, so that what is cached is compiled again.
const REVISION: u32 = 2;

const SUM: &str = "crc32";

/// A folder for each owner, with an empty file for each digest that it has loaded.
const OWNERS: &str = "owners";

/// Machine code in a file without a name, which nothing else can change while it is mapped. A mapped file that
/// is truncated would kill the daemon.
pub(crate) struct Draft(pub(crate) File);

impl Draft {
    /// In memory, so that a full disk stops no job.
    pub(crate) fn new() -> io::Result<Self> {
        Ok(Self(memfd_create("jobcell-code", MemfdFlags::CLOEXEC)?.into()))
    }

    pub(crate) fn path(&self) -> PathBuf {
        format!("/proc/self/fd/{}", self.0.as_raw_fd()).into()
    }
}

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
        File::open(directory)?.set_permissions(Permissions::from_mode(0o700))?;
        let mut hasher = StableHasher(Sha256::new());
        (engine.precompile_compatibility_hash(), REVISION).hash(&mut hasher);
        Ok(Self { directory: directory.to_owned(), engine, engine_hash: format!("{:016x}", hasher.finish()) })
    }

    /// A copy of this component's code, unless there is none or the disk has damaged it.
    pub(crate) fn find(&self, digest: &str) -> Option<Draft> {
        let path = self.path(digest);
        let sum = File::open(path.with_extension(SUM)).ok()?;
        for file in [&File::open(&path).ok()?, &sum] {
            let _ = file.set_modified(SystemTime::now());
        }
        let copy_to = |mut draft: Draft| io::copy(&mut File::open(&path)?, &mut draft.0).map(|_| draft);
        // On disk if there is room, because the kernel can drop such pages when memory is short.
        let on_disk = tempfile::tempfile_in(&self.directory).map(Draft).and_then(copy_to);
        let copy = on_disk.or_else(|_| copy_to(Draft::new()?)).ok()?;
        (io::read_to_string(sum).ok()? == checksum(File::open(copy.path()).ok()?).ok()?).then_some(copy)
    }

    fn path(&self, digest: &str) -> PathBuf {
        self.directory.join(format!("{digest}-{}.cwasm", self.engine_hash))
    }

    pub(crate) fn load(&self, draft: &Draft) -> wasmtime::Result<Code> {
        let path = &draft.path();
        let kind = Engine::detect_precompiled_file(path)?;
        // SAFETY: it is the compiler's own output, or a copy from a directory that only this user can write to. It
        // never changes while it is mapped: it has no name, and nobody writes to a draft any more.
        unsafe {
            match kind {
                Some(Precompiled::Module) => Module::deserialize_file(&self.engine, path).map(Code::Module),
                _ => Component::deserialize_file(&self.engine, path).map(Code::Component),
            }
        }
    }

    pub(crate) fn store(&self, draft: &Draft, digest: &str) -> io::Result<()> {
        let path = self.path(digest);
        let mut file = NamedTempFile::new_in(&self.directory)?;
        io::copy(&mut File::open(draft.path())?, &mut file)?;
        fs::write(path.with_extension(SUM), checksum(File::open(draft.path())?)?)?;
        file.as_file().sync_all()?;
        file.persist(&path)?;
        self.evict()
    }

    /// For an owner whose name can be a folder's.
    pub(crate) fn note_owner(&self, owner: &str, digest: &str) -> io::Result<()> {
        let folder = self.directory.join(OWNERS).join(owner);
        fs::create_dir_all(&folder)?;
        fs::write(folder.join(digest), "")
    }

    pub(crate) fn owners(&self) -> Vec<String> {
        names_in(&self.directory.join(OWNERS))
    }

    /// Deletes the code that no other owner has loaded, of whichever engine.
    pub(crate) fn remove_owner(&self, owner: &str) -> io::Result<()> {
        let folder = |owner: &str| self.directory.join(OWNERS).join(owner);
        let others = Vec::from_iter(self.owners().into_iter().filter(|other| other != owner));
        let mut digests = names_in(&folder(owner));
        digests.retain(|digest| !others.iter().any(|other| folder(other).join(digest).exists()));
        for name in names_in(&self.directory) {
            if digests.iter().any(|digest| name.starts_with(digest)) {
                fs::remove_file(self.directory.join(name))?;
            }
        }
        if folder(owner).exists() { fs::remove_dir_all(folder(owner)) } else { Ok(()) }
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

fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().into_string().ok()).collect()
}

fn checksum(file: File) -> io::Result<String> {
    let mut file = BufReader::with_capacity(256 << 10, file);
    let mut hasher = crc32fast::Hasher::new();
    while let bytes @ [_, ..] = file.fill_buf()? {
        let length = bytes.len();
        hasher.update(bytes);
        file.consume(length);
    }
    Ok(format!("{:08x}", hasher.finalize()))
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
