//! The host's side of one instance: its job, and a WASI with no sockets, and no files but those that it is granted.

use std::sync::Arc;

use bytes::Bytes;
use wasmtime::{
    Engine,
    component::{HasSelf, Linker, ResourceTable},
};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView, p1::WasiP1Ctx};
use wasmtime_wasi_http::{WasiHttpCtx, WasiHttpCtxView, WasiHttpView};

use super::{output::Output, program};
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
    model::limits::{HOST_RESOURCES, HTTP_HEADER_BYTES, RANDOM_PER_CALL},
    replay::tape::Tape,
};

/// A handler exports `jobcell:job/handler`. The next two are programs, for WASI 0.2 and for preview 1.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Handler,
    Command,
    Module,
    JavaScript,
}

impl Kind {
    pub(crate) fn is_program(self) -> bool {
        matches!(self, Self::Command | Self::Module)
    }
}

#[allow(
    clippy::large_enum_variant,
    reason = "components are the hot path, and a box would cost each an allocation"
)]
enum Wasi {
    Component(WasiCtx),
    Module(Box<WasiP1Ctx>),
}

pub(crate) struct Host {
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
    pub(crate) fn new(
        mut job: Job,
        kind: Kind,
        payload: &Bytes,
        tape: Option<&Tape>,
    ) -> wasmtime::Result<Self> {
        let output = Output::new(job.grants.limits.log, job.grants.longest_secret());
        let mut wasi = WasiCtx::builder();
        wasi.stdout(output.clone())
            .stderr(output.clone())
            .max_random_size(RANDOM_PER_CALL.as_u64())
            .allow_tcp(false)
            .allow_udp(false)
            .allow_ip_name_lookup(false);
        match &mut job.run {
            Some(run) => {
                run.sources.drive(&mut wasi, &job.attempt.id);
                let output = output.clone();
                run.forget_output = Some(Box::new(move || output.clear()));
            }
            None => _ = tape.inspect(|tape| tape.drive(&mut wasi)),
        }
        let result = kind.is_program().then(|| program::connect(&mut wasi, &job, payload));
        wasi.args(&job.grants.args);
        for (name, value) in job.grants.env.iter().filter_map(|pair| pair.split_once('=')) {
            wasi.env(name, value);
        }
        job.mount_folders(&mut wasi)?;
        let wasi = match kind {
            Kind::Module | Kind::JavaScript => {
                let mut wasi = Box::new(wasi.build_p1());
                wasi.ctx().table.set_max_capacity(HOST_RESOURCES);
                Wasi::Module(wasi)
            }
            _ => Wasi::Component(wasi.build()),
        };
        let mut http = WasiHttpCtx::new();
        http.set_field_size_limit(HTTP_HEADER_BYTES);
        let mut resources = ResourceTable::new();
        resources.set_max_capacity(HOST_RESOURCES);
        Ok(Self {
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
        match &mut self.wasi {
            Wasi::Module(wasi) => (wasi, self.job.disk.as_ref()),
            Wasi::Component(_) => unreachable!("`new` gives every module this kind of WASI"),
        }
    }
}

impl WasiView for Host {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        match &mut self.wasi {
            Wasi::Component(ctx) => WasiCtxView { ctx, table: &mut self.resources },
            Wasi::Module(wasi) => wasi.ctx(),
        }
    }
}

impl WasiHttpView for Host {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        WasiHttpCtxView { ctx: &mut self.http, table: &mut self.resources, hooks: &mut self.job.http }
    }
}
