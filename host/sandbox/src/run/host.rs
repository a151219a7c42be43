//! The host's side of one instance: its job, and what its imports work on.

use std::sync::Arc;

use bytes::Bytes;
use wasmtime::{
    Engine,
    component::{HasSelf, Linker, ResourceTable},
};
use wasmtime_wasi::{WasiCtxView, WasiView, p1::WasiP1Ctx};
use wasmtime_wasi_http::{WasiHttpCtx, WasiHttpCtxView, WasiHttpView};

use super::{kind::Kind, output::Output, wasi::Wasi};
use crate::{
    bindings::jobcell::job::{
        batches, children, config, context, files, http, mail, progress, runtime, sql, state, steps,
    },
    capabilities::{
        children::Children,
        disk::Disk,
        files::{
            preview1::{self, HasPreview1},
            preview2::{self, HasDisk},
        },
        http::session::Session,
        job::Job,
        memory::Limiter,
    },
    javascript::{
        self,
        calls::{Calls, Guest as JavaScriptGuest},
        linker::HasJavaScript,
    },
    model::limits::{HOST_RESOURCES, HTTP_HEADER_BYTES},
};

pub(crate) struct Host {
    kind: Kind,
    wasi: Wasi,
    http: WasiHttpCtx,
    pub(crate) resources: ResourceTable,
    pub(crate) limiter: Limiter,
    pub(crate) output: Output,
    /// A program's stdout.
    pub(crate) result: Option<Output>,
    pub(crate) loose_children: usize,
    pub(crate) job: Job,
    /// While the runtime for JavaScript runs a job.
    pub(crate) javascript: Option<Box<Calls>>,
}

impl Host {
    pub(crate) fn new(mut job: Job, kind: Kind, payload: &Bytes) -> wasmtime::Result<Self> {
        let output = Output::new(job.grants.limits.log, job.grants.longest_secret());
        let (wasi, result) = Wasi::new(&mut job, &output, kind, payload)?;
        let mut http = WasiHttpCtx::new();
        http.set_field_size_limit(HTTP_HEADER_BYTES);
        let mut resources = ResourceTable::new();
        resources.set_max_capacity(HOST_RESOURCES);
        Ok(Self {
            kind,
            wasi,
            http,
            resources,
            limiter: Limiter::new(job.meter.clone()),
            output,
            result,
            loose_children: 0,
            job,
            javascript: None,
        })
    }

    pub(crate) fn begin(&mut self, job: Job) {
        self.limiter.meter = job.meter.clone();
        self.job = job;
    }

    /// Every capability is added here.
    pub(crate) fn linker(engine: &Engine) -> wasmtime::Result<Linker<Self>> {
        let mut linker = Linker::new(engine);
        wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
        wasmtime_wasi_http::p2::add_only_http_to_linker_async(&mut linker)?;
        context::add_to_linker::<Self, HasSelf<Job>>(&mut linker, |host| &mut host.job)?;
        config::add_to_linker::<Self, HasSelf<Job>>(&mut linker, |host| &mut host.job)?;
        progress::add_to_linker::<Self, HasSelf<Job>>(&mut linker, |host| &mut host.job)?;
        state::add_to_linker::<Self, HasSelf<Job>>(&mut linker, |host| &mut host.job)?;
        batches::add_to_linker::<Self, HasSelf<Job>>(&mut linker, |host| &mut host.job)?;
        steps::add_to_linker::<Self, HasSelf<Job>>(&mut linker, |host| &mut host.job)?;
        files::add_to_linker::<Self, HasSelf<Job>>(&mut linker, |host| &mut host.job)?;
        sql::add_to_linker::<Self, HasSelf<Job>>(&mut linker, |host| &mut host.job)?;
        mail::add_to_linker::<Self, HasSelf<Job>>(&mut linker, |host| &mut host.job)?;
        runtime::add_to_linker::<Self, HasSelf<Job>>(&mut linker, |host| &mut host.job)?;
        http::add_to_linker::<Self, HasSelf<Session>>(&mut linker, |host| &mut host.job.http)?;
        children::add_to_linker::<Self, Children>(&mut linker, |host| Children {
            job: &mut host.job,
            resources: &mut host.resources,
            loose: &mut host.loose_children,
        })?;
        preview2::add_to_linker(linker.allow_shadowing(true))?;
        Ok(linker)
    }

    /// Go does not run under the adapter that would make a module a component.
    pub(crate) fn module_linker(engine: &Engine) -> wasmtime::Result<wasmtime::Linker<Self>> {
        let mut linker = wasmtime::Linker::new(engine);
        wasmtime_wasi::p1::add_to_linker_async(&mut linker, |host: &mut Self| host.preview1().0)?;
        javascript::linker::add_to_linker(&mut linker)?;
        preview1::add_to_linker(linker.allow_shadowing(true))?;
        Ok(linker)
    }
}

impl HasJavaScript for Host {
    fn javascript(&mut self) -> Option<JavaScriptGuest<'_>> {
        let children =
            Children { job: &mut self.job, resources: &mut self.resources, loose: &mut self.loose_children };
        Some(JavaScriptGuest { calls: self.javascript.as_mut()?, children })
    }

    fn print(&mut self, text: &[u8]) {
        // Only an output that must be whole refuses anything.
        let _ = self.output.append(text);
    }
}

impl HasDisk for Host {
    fn disk(&self) -> Option<&Arc<Disk>> {
        self.job.disk.as_ref()
    }
}

impl HasPreview1 for Host {
    fn preview1(&mut self) -> (&mut WasiP1Ctx, Option<&Arc<Disk>>) {
        (self.wasi.of_module(&self.job, &self.output), self.job.disk.as_ref())
    }
}

impl WasiView for Host {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        if self.kind.is_module() {
            return self.wasi.of_module(&self.job, &self.output).ctx();
        }
        WasiCtxView { ctx: self.wasi.of_component(&self.job, &self.output), table: &mut self.resources }
    }
}

impl WasiHttpView for Host {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        WasiHttpCtxView { ctx: &mut self.http, table: &mut self.resources, hooks: &mut self.job.http }
    }
}
