//! Confines each of jobcell's processes, and says what is in force.

use std::path::Path;

use super::{Paths, files, system_calls};

/// What is not in force, each with the reason.
#[derive(Default)]
pub(crate) struct Confinement {
    seccomp: Option<String>,
    landlock: Option<String>,
}

impl Confinement {
    /// The mechanisms that are in force, by name.
    pub(crate) fn in_force(&self) -> Vec<String> {
        let all = [(SECCOMP, &self.seccomp), (LANDLOCK, &self.landlock)];
        all.into_iter().filter(|(_, lack)| lack.is_none()).map(|(name, _)| name.into()).collect()
    }

    /// `None` if all are in force.
    pub(crate) fn lack(&self) -> Option<String> {
        let all = [(SECCOMP, &self.seccomp), (LANDLOCK, &self.landlock)];
        let lacks = all.iter().filter_map(|(name, lack)| Some(format!("{name} ({})", lack.as_ref()?)));
        Some(Vec::from_iter(lacks).join(" and ")).filter(|text| !text.is_empty())
    }
}

pub(crate) const SECCOMP: &str = "seccomp";

pub(crate) const LANDLOCK: &str = "landlock";

pub(crate) const REQUIREMENTS: &str = "use Linux 5.19 or later with Landlock enabled, and let the container or \
    service call seccomp and landlock_*";

/// Call it before any thread is started: older kernels confine only the caller and the threads that it starts.
pub(crate) fn confine_daemon(paths: &Paths) -> Confinement {
    let landlock = files::confine_daemon(paths).err();
    Confinement { landlock, seccomp: system_calls::confine_daemon(!paths.sockets.is_empty()).err() }
}

/// Leaves it only the streams that it was started with. The daemon has warned of what the kernel lacks.
pub(crate) fn confine_compiler() {
    let _ = files::confine_compiler();
    let _ = system_calls::confine_compiler();
}

/// The daemon can send it any command, and so must not be able to write elsewhere through it.
pub(crate) fn confine_redis(directory: &Path) {
    let _ = files::confine_redis(directory);
}
