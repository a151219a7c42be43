//! All that a guest can reach: its job's context, and a WASI with no files, environment or network.

use std::sync::Arc;

use wasmtime::{
    Engine,
    component::{HasSelf, Linker, ResourceTable},
};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

use crate::{
    Attempt, Limits,
    deadline::Deadline,
    limits::{HOST_RESOURCES, Limiter, RANDOM_PER_CALL},
    output::Output,
};

pub(crate) mod bindings {
    wasmtime::component::bindgen!({ path: "wit", world: "plugin", exports: { default: async } });
}

/// The host's side of one instance.
pub(crate) struct Host {
    attempt: Attempt,
    wasi: WasiCtx,
    resources: ResourceTable,
    pub(crate) deadline: Arc<Deadline>,
    pub(crate) limiter: Limiter,
    pub(crate) output: Output,
}

impl Host {
    pub(crate) fn new(attempt: Attempt, limits: &Limits, deadline: Arc<Deadline>) -> Self {
        let output = Output::new(limits.log);
        let wasi = WasiCtx::builder()
            .stdout(output.clone())
            .stderr(output.clone())
            .max_random_size(RANDOM_PER_CALL.as_u64())
            .allow_tcp(false)
            .allow_udp(false)
            .allow_ip_name_lookup(false)
            .build();
        let mut resources = ResourceTable::new();
        resources.set_max_capacity(HOST_RESOURCES);
        Self { attempt, wasi, resources, deadline, limiter: Limiter::new(limits.memory), output }
    }

    pub(crate) fn linker(engine: &Engine) -> wasmtime::Result<Linker<Self>> {
        let mut linker = Linker::new(engine);
        wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
        bindings::Plugin::add_to_linker::<_, HasSelf<_>>(&mut linker, |host| host)?;
        Ok(linker)
    }
}

impl WasiView for Host {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.resources }
    }
}

impl bindings::jobcell::job::context::Host for Host {
    fn id(&mut self) -> String {
        self.attempt.id.clone()
    }

    fn tenant(&mut self) -> String {
        self.attempt.tenant.to_string()
    }

    fn job_type(&mut self) -> String {
        self.attempt.job_type.to_string()
    }

    fn attempt(&mut self) -> u32 {
        self.attempt.number
    }

    fn max_attempts(&mut self) -> u32 {
        self.attempt.max_attempts
    }

    fn time_left_ms(&mut self) -> u64 {
        self.deadline.time_left().as_millis() as u64
    }
}
