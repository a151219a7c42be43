//! What this machine has.

use std::{fs, path::Path};

/// Its memory in bytes, or less if a control group of this process allows less.
pub(crate) fn memory() -> u64 {
    let machine = rustix::system::sysinfo();
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let group = groups.lines().find_map(|line| line.strip_prefix("0::/")).unwrap_or_default();
    let limit = |group| {
        fs::read_to_string(Path::new("/sys/fs/cgroup").join(group).join("memory.max"))
            .ok()?
            .trim()
            .parse()
            .ok()
    };
    Path::new(group)
        .ancestors()
        .filter_map(limit)
        .fold(machine.totalram * u64::from(machine.mem_unit), u64::min)
}
