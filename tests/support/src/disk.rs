//! A small file system that the test can fill.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use rustix::fs::{FallocateFlags, fallocate};
use tempfile::TempDir;

use crate::{Process, wait_until};

const BALLAST: &str = "ballast";

/// It is mounted in a namespace of its own, and is gone with the process that holds that.
pub struct Disk {
    path: PathBuf,
    _holder: Process,
    _mount_point: TempDir,
}

impl Disk {
    /// `size` is as for `mount`, as in `64m`.
    pub fn mount(size: &str) -> Self {
        let mount_point = TempDir::new().expect("a temporary directory");
        let script = r#"mount -t tmpfs -o "size=$1" none "$0" && mkdir "$0/disk" && exec cat"#;
        let mut command = Command::new("unshare");
        command.args(["--map-root-user", "--mount", "sh", "-c", script]).arg(mount_point.path()).arg(size);
        let holder = Process::spawn(command.stdin(Stdio::piped()));
        let path =
            PathBuf::from(format!("/proc/{}/root{}/disk", holder.0.id(), mount_point.path().display()));
        wait_until("the disk to be mounted", || path.exists());
        Self { path, _holder: holder, _mount_point: mount_point }
    }

    /// A folder on it.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Takes all the room that is left.
    pub fn fill(&self) {
        let ballast = File::create(self.path.join(BALLAST)).expect("the disk is ours");
        let mut size = 0;
        for step in [1 << 20, 4096] {
            while fallocate(&ballast, FallocateFlags::empty(), size, step).is_ok() {
                size += step;
            }
        }
    }

    /// Gives that room back.
    pub fn free(&self) {
        fs::remove_file(self.path.join(BALLAST)).expect("it has been filled");
    }
}
