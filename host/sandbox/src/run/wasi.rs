//! An instance's WASI, which has no sockets, and no files but those that it is granted.

use bytes::Bytes;
use wasmtime_wasi::{WasiCtx, WasiCtxBuilder, WasiView, p1::WasiP1Ctx};

use super::{kind::Kind, output::Output, program};
use crate::{
    capabilities::job::Job,
    model::limits::{HOST_RESOURCES, RANDOM_PER_CALL},
};

/// Many jobs never call it, so it is made at the first call unless the job has a part in it.
#[derive(Default)]
pub(super) struct Wasi {
    of_component: Option<Box<WasiCtx>>,
    of_module: Option<Box<WasiP1Ctx>>,
}

impl Wasi {
    /// Also returns a program's stdout.
    pub(super) fn new(
        job: &mut Job,
        output: &Output,
        kind: Kind,
        payload: &Bytes,
    ) -> wasmtime::Result<(Self, Option<Output>)> {
        if job.run.is_none() && job.tape.is_none() && !kind.is_program() && !job.has_folders() {
            return Ok((Self::default(), None));
        }
        let mut builder = begin(output);
        match &mut job.run {
            Some(run) => {
                run.sources.drive(&mut builder, &job.attempt.id);
                let output = output.clone();
                run.forget_output = Some(Box::new(move || output.clear()));
            }
            None => job.tape.iter().for_each(|tape| tape.drive(&mut builder)),
        }
        let stdout = kind.is_program().then(|| program::connect(&mut builder, job, payload));
        job.mount_folders(&mut builder)?;
        let wasi = match kind.is_module() {
            true => Self { of_module: Some(for_module(builder, job)), of_component: None },
            false => Self { of_component: Some(for_component(builder, job)), of_module: None },
        };
        Ok((wasi, stdout))
    }

    pub(super) fn of_component(&mut self, job: &Job, output: &Output) -> &mut WasiCtx {
        self.of_component.get_or_insert_with(|| for_component(begin(output), job))
    }

    pub(super) fn of_module(&mut self, job: &Job, output: &Output) -> &mut WasiP1Ctx {
        self.of_module.get_or_insert_with(|| for_module(begin(output), job))
    }
}

fn begin(output: &Output) -> WasiCtxBuilder {
    let mut builder = WasiCtx::builder();
    builder
        .stdout(output.clone())
        .stderr(output.clone())
        .max_random_size(RANDOM_PER_CALL.as_u64())
        .allow_tcp(false)
        .allow_udp(false)
        .allow_ip_name_lookup(false);
    builder
}

fn add_arguments_and_variables<'a>(builder: &'a mut WasiCtxBuilder, job: &Job) -> &'a mut WasiCtxBuilder {
    for (name, value) in job.grants.env.iter().filter_map(|pair| pair.split_once('=')) {
        builder.env(name, value);
    }
    builder.args(&job.grants.args)
}

fn for_component(mut builder: WasiCtxBuilder, job: &Job) -> Box<WasiCtx> {
    Box::new(add_arguments_and_variables(&mut builder, job).build())
}

fn for_module(mut builder: WasiCtxBuilder, job: &Job) -> Box<WasiP1Ctx> {
    let mut wasi = Box::new(add_arguments_and_variables(&mut builder, job).build_p1());
    wasi.ctx().table.set_max_capacity(HOST_RESOURCES);
    wasi
}
