//! Which folders a guest has, and where they are on this machine.

use std::path::{Path, PathBuf};

use wasmtime::Result;
use wasmtime_wasi::{FsPerms, WasiCtxBuilder};

use crate::{
    capabilities::{checks::Unavailable, job::Job},
    folders::job_folders::{IN, OUT, TMP, below},
};

pub(crate) struct Mount {
    /// Below the guest's `/`.
    pub(crate) name: &'static str,
    pub(crate) path: PathBuf,
    pub(crate) is_writable: bool,
}

impl Job {
    /// `/tmp` is first, because Go makes the first its working directory.
    fn mounts(&self) -> impl Iterator<Item = Mount> {
        let of_attempt = self.attempt.folders.iter().flat_map(|root| {
            [TMP, IN, OUT].map(|name| Mount { name, path: root.join(name), is_writable: name != IN })
        });
        let assets =
            self.grants.assets.clone().map(|it| Mount { name: "assets", path: it.path, is_writable: false });
        of_attempt.chain(assets)
    }

    pub(crate) fn has_folders(&self) -> bool {
        self.mounts().next().is_some()
    }

    pub(crate) fn mount_folders(&self, wasi: &mut WasiCtxBuilder) -> Result<()> {
        // Programs such as esbuild list every folder above their files.
        let root = self.attempt.folders.clone().map(|path| Mount { name: "", path, is_writable: false });
        for Mount { name, path, is_writable } in self.mounts().chain(root) {
            let permissions = if is_writable { FsPerms::ReadWrite } else { FsPerms::ReadOnly };
            // A change of threads for each read would cost more than the read. The time counts as the guest's.
            wasi.allow_blocking_current_thread(true)
                .preopened_dir(path, format!("/{name}"), permissions)
                .map_err(|error| Unavailable(format!("cannot open the folder /{name}: {error}")))?;
        }
        Ok(())
    }

    /// The folder that a guest's path is in, and the whole path on this machine.
    pub(crate) fn resolve(&self, path: &str) -> Option<(Mount, PathBuf)> {
        let path = Path::new(path).strip_prefix("/").ok()?;
        self.mounts().find_map(|mount| {
            let resolved = below(&mount.path, path.strip_prefix(mount.name).ok()?)?;
            Some((mount, resolved))
        })
    }
}
