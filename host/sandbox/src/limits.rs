//! What an attempt may use. `docs/configuration.md` lists the same figures.

use std::time::Duration;

use bytesize::ByteSize;
use wasmtime::ResourceLimiter;

use crate::LimitError;

pub(crate) const STACK: ByteSize = ByteSize::mib(4);
pub(crate) const TABLE_ELEMENTS: usize = 100_000;
/// Streams, timers and the like that are open at once.
pub(crate) const HOST_RESOURCES: usize = 4096;
pub(crate) const RANDOM_PER_CALL: ByteSize = ByteSize::kib(64);
/// A failure's message, and its backtrace, are each cut to this.
pub(crate) const FAILURE_TEXT_BYTES: usize = 4096;

// One component's share of the pool, so that no upload can drain it.
pub(crate) const MEMORIES: u32 = 4;
pub(crate) const TABLES: u32 = 16;
pub(crate) const CORE_INSTANCES: u32 = 256;

/// The limits of an attempt that can be set.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limits {
    /// The time that the guest computes or waits. Time in line for a core does not count.
    pub timeout: Duration,
    /// All the guest's linear memories together.
    pub memory: ByteSize,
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
        let (timeout, memory) = (timeout.unwrap_or(self.timeout), memory.unwrap_or(self.memory));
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
            result: ByteSize::mib(8),
            log: ByteSize::kib(8),
        }
    }
}

/// Sums a guest's memories, and remembers what it refused: a guest cannot be trusted to say.
#[derive(Debug, Default)]
pub(crate) struct Limiter {
    limit: u64,
    pub(crate) used: u64,
    last_growth: u64,
    /// The total that the guest first asked for in vain.
    pub(crate) refused_memory: Option<u64>,
    pub(crate) refused_table: bool,
}

impl Limiter {
    pub(crate) fn new(memory: ByteSize) -> Self {
        Self { limit: memory.as_u64(), ..Self::default() }
    }
}

impl ResourceLimiter for Limiter {
    fn memory_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        let growth = desired.saturating_sub(current) as u64;
        let total = self.used.saturating_add(growth);
        if total > self.limit {
            self.refused_memory.get_or_insert(total);
            return Ok(false);
        }
        (self.used, self.last_growth) = (total, growth);
        Ok(true)
    }

    fn memory_grow_failed(&mut self, _: wasmtime::Error) -> wasmtime::Result<()> {
        self.used -= std::mem::take(&mut self.last_growth);
        Ok(())
    }

    fn table_growing(&mut self, _: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        self.refused_table |= desired > TABLE_ELEMENTS;
        Ok(desired <= TABLE_ELEMENTS)
    }

    fn instances(&self) -> usize {
        CORE_INSTANCES as usize
    }
}
