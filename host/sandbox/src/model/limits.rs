//! What an attempt may use. `docs/reference/configuration.md` lists the same figures.

use std::time::Duration;

use bytesize::ByteSize;

use crate::LimitError;

pub(crate) const STACK: ByteSize = ByteSize::mib(4);

pub(crate) const TABLE_ELEMENTS: usize = 100_000;

/// Streams, timers and the like that are open at once.
pub(crate) const HOST_RESOURCES: usize = 512;

pub(crate) const RANDOM_PER_CALL: ByteSize = ByteSize::kib(64);

/// A failure's message, and its backtrace, are each cut to this.
pub(crate) const FAILURE_TEXT_BYTES: usize = 4096;

/// State keys that an attempt reads, and that it writes.
pub(crate) const STATE_KEYS: usize = 1000;

pub(crate) const STATE_KEY_BYTES: usize = 1024;

pub(crate) const STATE_VALUE_BYTES: usize = 1 << 20;

pub(crate) const CHILDREN: usize = 1000;

pub(crate) const CHILD_TYPES: usize = 16;

/// That one attempt can create, and that it can seal.
pub(crate) const BATCHES: usize = 100;

/// Of its tenant's, that one attempt can read. Each has to be looked for in all that it prints.
pub(crate) const SECRETS: usize = 100;

pub(crate) const SECRET_BYTES: usize = 16 << 10;

/// The state that an attempt reads and writes, and its children, together.
pub(crate) const EFFECT_BYTES: usize = 16 << 20;

pub(crate) const HTTP_REQUESTS: usize = 1000;

pub(crate) const HTTP_OPEN_REQUESTS: usize = 32;

/// In each direction.
pub(crate) const HTTP_BYTES: u64 = 256 << 20;

pub(crate) const HTTP_HEADER_BYTES: usize = 16 << 10;

/// To databases, at once.
pub(crate) const OPEN_CONNECTIONS: usize = 4;

/// Statements that have unread rows.
pub(crate) const OPEN_CURSORS: usize = 100;

pub(crate) const MAILS: u32 = 1000;

/// In `/out` and `/tmp` together, and in `/assets`.
pub(crate) const FILES_AND_FOLDERS: usize = 10_000;

/// What each of those takes of `--disk`, beside its contents.
pub(crate) const BYTES_PER_ENTRY: u64 = 4096;

pub(crate) const FOLDER_DEPTH: usize = 64;

/// The host holds each open listing of a folder whole.
pub(crate) const OPEN_LISTINGS: usize = FOLDER_DEPTH + 1;

/// That an attempt gives to all its children together.
pub(crate) const CHILD_FILES: usize = 2000;

/// The HTTP replies, the rows, the state and the payload in one recording.
pub(crate) const RECORDING_BYTES: usize = 1 << 20;

/// Of one run.
pub(crate) const STEPS: usize = 25_000;

pub(crate) const STEP_NAME_BYTES: usize = 200;

pub(crate) const STEP_RESULT_BYTES: usize = 1 << 20;

pub(crate) const JOURNAL_BYTES: usize = 64 << 20;

/// That have begun and have not ended.
pub(crate) const RUNNING_STEPS: usize = 100;

/// Sleeps, waits, calls and maps that have not ended.
pub(crate) const WAITING_STEPS: usize = 1000;

pub(crate) const MAP_CHILDREN: usize = 10_000;

// One component's share of the pool, so that no upload can drain it.
pub(crate) const MEMORIES: u32 = 4;

pub(crate) const TABLES: u32 = 16;

pub(crate) const CORE_INSTANCES: u32 = 256;

/// The limits of an attempt that can be set.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limits {
    /// The time that the guest computes or waits. Time in line for a core does not count.
    pub timeout: Duration,
    /// The guest's linear memories, and the state, children and request bodies that the host holds for it.
    pub memory: ByteSize,
    /// What it has in `/out` and `/tmp` at any one time.
    pub disk: ByteSize,
    /// The result.
    pub result: ByteSize,
    /// How much of the end of its output is kept. Printing more is no failure.
    pub log: ByteSize,
}

impl Limits {
    pub(crate) const MAX_TIMEOUT: Duration = Duration::from_secs(24 * 3600);
    /// All that 32-bit WebAssembly can address.
    const MAX_MEMORY: ByteSize = ByteSize::gib(4);

    /// These limits with a handler's own time and memory, where it asks for them.
    pub fn with(self, timeout: Option<Duration>, memory: Option<ByteSize>) -> Result<Self, LimitError> {
        let timeout = timeout.unwrap_or(self.timeout);
        let memory = memory.unwrap_or(self.memory);
        if !(Duration::from_millis(1)..=Self::MAX_TIMEOUT).contains(&timeout) {
            return Err(LimitError::Timeout(timeout.into()));
        }
        if memory > Self::MAX_MEMORY {
            return Err(LimitError::Memory(memory));
        }
        Ok(Self { timeout, memory, ..self })
    }

    /// What a guest may hand over in one call: its result, or text that the host then cuts short.
    pub(crate) fn per_call(&self) -> ByteSize {
        self.result.max(ByteSize::mib(1))
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            timeout: Duration::from_secs(30),
            memory: ByteSize::mib(128),
            disk: ByteSize::gib(1),
            result: ByteSize::mib(8),
            log: ByteSize::kib(8),
        }
    }
}
