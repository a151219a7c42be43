//! Keeps the pool's slots from filling with pages that their jobs no longer write.
//!
//! Wasmtime wipes a slot by restoring each page that any job has written there, and keeps that page. So after one
//! job that wrote many, every later one would pay for them.

use wasmtime::{ResourceLimiter, Result, Store};

use super::{entry::Entry, host::Host};

/// The job after a reset has to map its pages again, so resets are rare.
pub(crate) const RESET_EVERY: u32 = 1000;

/// Drops an instance, and has the pool map its slot anew.
///
/// Wasmtime has no call for that. But it gives the next instance the same slot, and forgets a slot's pages if that
/// instance is refused its memory. Isolation does not depend on this.
pub(super) async fn reset(used: Store<Host>, entry: &Entry) {
    let engine = used.engine().clone();
    // With no epoch deadline set, any of the guest's code would trap at once.
    let mut store = Store::new(&engine, used.into_data());
    // It has no size, so nothing leaks.
    store.limiter(|_| Box::leak(Box::new(NoMemory)));
    let _refused = match entry {
        Entry::Handler(linked) => linked.instance_pre().instantiate_async(store).await.map(drop),
        Entry::Command(linked) => linked.instance_pre().instantiate_async(store).await.map(drop),
        Entry::Module(linked) | Entry::Ruby(linked) | Entry::JavaScript(linked) => {
            linked.instantiate_async(store).await.map(drop)
        }
    };
}

struct NoMemory;

impl ResourceLimiter for NoMemory {
    /// A heap for garbage collection begins empty, and is not the memory that is meant.
    fn memory_growing(&mut self, _: usize, desired: usize, _: Option<usize>) -> Result<bool> {
        Ok(desired == 0)
    }

    fn table_growing(&mut self, _: usize, _: usize, _: Option<usize>) -> Result<bool> {
        Ok(true)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use futures_util::FutureExt;
    use wasmtime::{Module, PoolingAllocationConfig};

    use super::*;
    use crate::{Attempt, Standalone, capabilities::job::Job, load::engine, run::kind::Kind};

    /// `fill` returns the first two bytes as it has found them.
    const FILLER: &str = r#"(module (memory 16) (data (i32.const 1) "\07")
        (func (export "fill") (param $bytes i32) (result i32)
            (i32.load16_u (i32.const 0))
            (memory.fill (i32.const 0) (i32.const 255) (local.get $bytes))))"#;

    #[test]
    fn a_reset_slot_is_clean_and_keeps_only_the_pages_of_later_jobs() {
        let engine = engine::pooled(1).unwrap();
        let module = Module::new(&engine, wat::parse_str(FILLER).unwrap()).unwrap();
        let linked = Host::module_linker(&engine).unwrap().instantiate_pre(&module).unwrap();
        let run = |bytes: u32| {
            let services = Arc::new(Standalone::default());
            let job = Job::new(Attempt::without_job(), &Arc::default(), services, &Arc::default(), None);
            let mut store = Store::new(&engine, Host::new(job, Kind::Module, &Default::default()).unwrap());
            store.set_epoch_deadline(1);
            let instance = linked.instantiate_async(&mut store).now_or_never().unwrap().unwrap();
            let fill = instance.get_typed_func::<u32, u32>(&mut store, "fill").unwrap();
            assert_eq!(fill.call_async(&mut store, bytes).now_or_never().unwrap().unwrap(), 0x0700);
            store
        };
        let kept_after_small_job = || {
            drop(run(4096));
            engine.pooling_allocator_metrics().unwrap().unused_memory_bytes_resident()
        };
        // An older kernel keeps no page.
        let kept = |bytes| if PoolingAllocationConfig::is_pagemap_scan_available() { bytes } else { 0 };

        drop(run(1 << 20));
        assert_eq!(kept_after_small_job(), kept(1 << 20));
        reset(run(1 << 20), &Entry::Module(linked.clone())).now_or_never().unwrap();
        assert_eq!(kept_after_small_job(), kept(4096));
    }
}
