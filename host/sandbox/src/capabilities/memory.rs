//! An attempt's memory: the guest's own, and what the host holds for it.

use std::sync::Arc;

use bytesize::ByteSize;
use parking_lot::Mutex;
use wasmtime::ResourceLimiter;

use crate::{
    Services,
    model::limits::{CORE_INSTANCES, TABLE_ELEMENTS},
};

/// Remembers what it refused, because a guest cannot be trusted to say.
pub(crate) struct Meter {
    limit: u64,
    pub(crate) services: Arc<dyn Services>,
    reading: Mutex<Reading>,
}

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Reading {
    used: u64,
    pub(crate) peak: u64,
    /// The total that the guest first asked for in vain.
    pub(crate) refused: Option<u64>,
}

impl Meter {
    pub(crate) fn new(limit: ByteSize, services: Arc<dyn Services>) -> Self {
        Self { limit: limit.as_u64(), services, reading: Mutex::default() }
    }

    pub(crate) fn grow(&self, bytes: u64) -> bool {
        let mut reading = self.reading.lock();
        let total = reading.used.saturating_add(bytes);
        if total > self.limit || !self.services.charge(bytes) {
            reading.refused.get_or_insert(total);
            return false;
        }
        reading.used = total;
        reading.peak = reading.peak.max(total);
        true
    }

    pub(crate) fn shrink(&self, bytes: u64) {
        self.reading.lock().used -= bytes;
        self.services.refund(bytes);
    }

    /// Forgets what it has refused, which was for an earlier step.
    pub(crate) fn forget_refusal(&self) {
        self.reading.lock().refused = None;
    }

    pub(crate) fn reading(&self) -> Reading {
        *self.reading.lock()
    }
}

/// Charges an instance's memories to the attempt that it is running.
pub(crate) struct Limiter {
    pub(crate) meter: Arc<Meter>,
    /// All its memories together.
    pub(crate) linear: u64,
    last_growth: u64,
    /// Of all its tables together.
    table_elements: usize,
    pub(crate) refused_table: bool,
}

impl Limiter {
    pub(crate) fn new(meter: Arc<Meter>) -> Self {
        Self { meter, linear: 0, last_growth: 0, table_elements: 0, refused_table: false }
    }
}

impl ResourceLimiter for Limiter {
    fn memory_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        let growth = desired.saturating_sub(current) as u64;
        let may_grow = self.meter.grow(growth);
        self.last_growth = if may_grow { growth } else { 0 };
        self.linear += self.last_growth;
        Ok(may_grow)
    }

    fn memory_grow_failed(&mut self, _: wasmtime::Error) -> wasmtime::Result<()> {
        self.linear -= self.last_growth;
        self.meter.shrink(std::mem::take(&mut self.last_growth));
        Ok(())
    }

    fn table_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        let total = self.table_elements.saturating_add(desired.saturating_sub(current));
        if total > TABLE_ELEMENTS {
            self.refused_table = true;
            return Ok(false);
        }
        self.table_elements = total;
        Ok(true)
    }

    fn instances(&self) -> usize {
        CORE_INSTANCES as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Standalone;

    #[test]
    fn the_limit_on_elements_is_for_all_tables_together() {
        let mut limiter = Limiter::new(Arc::new(Meter::new(ByteSize(0), Arc::new(Standalone::default()))));
        assert!(limiter.table_growing(0, 10, None).unwrap());
        assert!(limiter.table_growing(10, TABLE_ELEMENTS, None).unwrap());
        assert!(!limiter.table_growing(0, 1, None).unwrap() && limiter.refused_table);
    }
}
