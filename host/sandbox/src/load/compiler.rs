//! Compiles in a child process. Cranelift has no limits of its own, and a thread cannot be stopped.

use std::{
    fmt::Debug,
    fs::File,
    io::{self, Read, Write},
    os::{fd::OwnedFd, unix::process::ExitStatusExt},
    process::{ExitCode, ExitStatus},
    sync::Arc,
    time::Duration,
};

use async_trait::async_trait;
use bytesize::ByteSize;
use rustix::process::{Resource, Rlimit, Signal};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::unix::pipe,
    time::timeout,
};
use wasmtime::Engine;

use super::{
    contract::brief,
    engine::{self, Layout},
    merge::merged,
};
use crate::LoadError;

const MEMORY: ByteSize = ByteSize::gib(4);

/// Only a child that is stopped or starved of CPU takes this many times its CPU time.
const WALL_PER_CPU: u32 = 10;

const NICENESS: i32 = 10;

const EXIT_INVALID: u8 = 65;

const EXIT_IO: u8 = 74;

/// Of a failure's message, no more is read.
const MESSAGE_BYTES: u64 = 4000;

/// Runs a process that calls [`compile_as_child`].
#[async_trait]
pub trait RunCompiler: Debug + Send + Sync {
    /// `streams` are its stdin, stdout and stderr. Dropping the future must kill it.
    async fn run(&self, argument: String, streams: [OwnedFd; 3]) -> io::Result<ExitStatus>;
}

/// How components are compiled.
#[derive(Debug, Clone)]
pub struct Compiler {
    /// What starts the child.
    pub process: Arc<dyn RunCompiler>,
    /// The CPU time that one component may take, in whole seconds.
    pub cpu_time: Duration,
}

impl Compiler {
    /// Returns how the child has ended, and what it has said.
    async fn run(&self, component: &[u8], layout: Layout, output: File) -> io::Result<(ExitStatus, Vec<u8>)> {
        let ((mut input, stdin), (stderr, errors)) = (pipe::pipe()?, pipe::pipe()?);
        let streams = [stdin.into_blocking_fd()?, output.into(), stderr.into_blocking_fd()?];
        let argument = format!("{}:{}", layout.as_str(), self.cpu_time.as_secs());
        let mut message = Vec::new();
        // If the child has gone, its status says why.
        let (status, _, _) = tokio::join!(
            self.process.run(argument, streams),
            async move { input.write_all(component).await },
            async { errors.take(MESSAGE_BYTES).read_to_end(&mut message).await },
        );
        Ok((status?, message))
    }

    /// Writes the component's machine code to `output`.
    pub(crate) async fn compile(
        &self,
        component: &[u8],
        layout: Layout,
        output: File,
    ) -> Result<(), LoadError> {
        let host_error = |error| LoadError::Host { action: "compile the component".into(), error };
        let too_long =
            || LoadError::CompileLimit(format!("took over {} s of CPU time", self.cpu_time.as_secs()));
        let finished = timeout(self.cpu_time * WALL_PER_CPU, self.run(component, layout, output));
        let (status, message) = finished.await.map_err(|_| too_long())?.map_err(host_error)?;

        let message = format!("{:.1000}", String::from_utf8_lossy(&message).trim());
        match (status.code(), status.signal()) {
            (Some(0), _) => Ok(()),
            (Some(_), _) if message.contains("legacy_exceptions") => Err(LoadError::Unsupported {
                feature: "the first draft of exceptions",
                evidence: "it has a `try` instruction".into(),
                help: "convert it with `wasm-opt --translate-to-exnref`, or build it with `-mllvm -wasm-use-legacy-eh=false`",
            }),
            (Some(code), _) if code == i32::from(EXIT_INVALID) => Err(LoadError::Invalid(message)),
            (Some(code), _) if code == i32::from(EXIT_IO) => Err(host_error(io::Error::other(message))),
            (_, Some(signal)) if signal == Signal::XCPU.as_raw() => Err(too_long()),
            _ => Err(LoadError::CompileLimit(format!(
                "failed with {status}, as it does past {MEMORY} of memory: {message}"
            ))),
        }
    }
}

/// The child's side: limits this process, calls `confine`, and then compiles stdin to stdout.
pub fn compile_as_child(argument: &str, confine: impl FnOnce()) -> ExitCode {
    let compiled = || -> io::Result<wasmtime::Result<()>> {
        let settings = argument
            .split_once(':')
            .and_then(|(layout, seconds)| Layout::named(layout).zip(seconds.parse().ok()));
        let (layout, cpu_seconds) = settings.ok_or(io::ErrorKind::InvalidInput)?;
        limit_this_process(cpu_seconds)?;
        confine();
        let mut component = Vec::new();
        io::stdin().read_to_end(&mut component)?;
        match engine::on_demand(layout).and_then(|engine| precompile(&engine, &component)) {
            Ok(code) => io::stdout().write_all(&code).and_then(|()| io::stdout().flush()).map(Ok),
            Err(error) => Ok(Err(error)),
        }
    };
    let (status, message) = match compiled() {
        Ok(Ok(())) => return ExitCode::SUCCESS,
        Ok(Err(error)) => (EXIT_INVALID, brief(&error)),
        Err(error) => (EXIT_IO, error.to_string()),
    };
    eprintln!("{message:.1000}");
    status.into()
}

fn precompile(engine: &Engine, bytes: &[u8]) -> wasmtime::Result<Vec<u8>> {
    if wasmparser::Parser::is_core_wasm(bytes) {
        return engine.precompile_module(bytes);
    }
    // An error is to speak of the component that its author knows.
    match merged(bytes).map(|merged| engine.precompile_component(&merged)) {
        Some(Ok(code)) => Ok(code),
        _ => engine.precompile_component(bytes),
    }
}

fn limit_this_process(cpu_seconds: u64) -> io::Result<()> {
    rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
    rustix::process::nice(NICENESS)?;
    for (resource, limit) in
        [(Resource::Cpu, cpu_seconds), (Resource::Data, MEMORY.as_u64()), (Resource::Core, 0)]
    {
        let inherited = rustix::process::getrlimit(resource);
        let current = Some(inherited.current.map_or(limit, |current| current.min(limit)));
        rustix::process::setrlimit(resource, Rlimit { current, ..inherited })?;
    }
    Ok(())
}
