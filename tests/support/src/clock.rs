//! A time of day for other processes, which the test can set.

use std::{ffi::OsString, os::unix::fs::FileExt};

use tempfile::NamedTempFile;

use crate::preload;

/// At first it is right.
pub struct Clock {
    file: NamedTempFile,
    offset: i64,
}

impl Default for Clock {
    fn default() -> Self {
        let mut clock = Self { file: NamedTempFile::new().expect("a temporary file"), offset: 0 };
        clock.jump(0);
        clock
    }
}

impl Clock {
    /// The variables that give a process this clock.
    pub fn environment(&self) -> Vec<(&'static str, OsString)> {
        vec![("LD_PRELOAD", preload("clock").into()), ("CLOCK_OFFSET", self.file.path().into())]
    }

    /// Returns how many seconds it is now ahead.
    pub fn jump(&mut self, seconds: i64) -> i64 {
        self.offset += seconds;
        self.file.as_file().write_all_at(&self.offset.to_ne_bytes(), 0).expect("the file is ours");
        self.offset
    }
}
