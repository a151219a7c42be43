//! What only the benchmarks ask of a site and a daemon.

use std::{fs, os::unix::fs::symlink, path::Path};

use crate::site::{Running, Site};

impl Site {
    /// So that a component is compiled once for all rounds.
    pub(crate) fn with_shared_cache() -> Self {
        Self::new().sharing_cache()
    }

    pub(crate) fn sharing_cache(self) -> Self {
        self.sharing_cache_named("cache")
    }

    /// For a site with tenants of its own. A daemon removes the code of tenants that its Redis does not have.
    pub(crate) fn sharing_cache_named(self, name: &str) -> Self {
        let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
        for directory in [&cache, &self.path().join("data")] {
            fs::create_dir_all(directory).unwrap();
        }
        symlink(cache, self.path().join("data/cache")).unwrap();
        self
    }
}

impl Running {
    pub(crate) fn cpu_seconds(&self) -> f64 {
        let threads = fs::read_dir(format!("/proc/{}/task", self.process.0.id())).unwrap();
        let accounts =
            threads.filter_map(|thread| fs::read_to_string(thread.ok()?.path().join("schedstat")).ok());
        accounts.map(|account| account.split(' ').next().unwrap().parse::<f64>().unwrap() / 1e9).sum()
    }
}
