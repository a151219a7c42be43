//! Why a sandbox cannot start, or cannot load a component.

use std::{io, path::PathBuf};

use bytesize::ByteSize;

/// The sandbox cannot be set up on this machine.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each variant's message is its documentation")]
pub enum StartError {
    #[error("cannot start the WebAssembly engine: {0}\nhelp: jobcell needs Linux on x86-64 or AArch64")]
    Engine(String),

    #[error("cannot use {} as the compile cache: {error}\nhelp: name a directory of your own with --data", path.display())]
    Cache { path: PathBuf, error: io::Error },
}

/// A handler's assets cannot be packed or unpacked. Messages may quote their names: untrusted text.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each variant's message is its documentation")]
pub enum AssetsError {
    #[error("cannot read {} for the assets: {error}\nhelp: give --assets a folder", path.display())]
    Read { path: PathBuf, error: io::Error },

    #[error(
        "the assets are over the limit of {0}\nhelp: leave some out, or have the operator raise `component` under [limits]"
    )]
    TooLarge(ByteSize),

    #[error("the assets are not valid: {0}\nhelp: send a tar archive of plain files, not compressed")]
    Invalid(String),

    /// The only variant that is not the assets' fault.
    #[error("cannot unpack the assets: {0}\nhelp: check the space and the permissions of the data directory")]
    Host(io::Error),
}

/// A limit is out of its range.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each variant's message is its documentation")]
pub enum LimitError {
    #[error("a timeout of {0} is not allowed\nhelp: use 1ms to 24h")]
    Timeout(humantime::Duration),

    #[error("a memory limit of {0} is not allowed\nhelp: use at most 4GiB")]
    Memory(ByteSize),
}

/// A component cannot be loaded. Messages may quote names from the component: untrusted text.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each variant's message is its documentation")]
pub enum LoadError {
    #[error(
        "found {found}; expected a WebAssembly component or a WASI program\n\
         help: `jobcell build` makes one from a project, and prints its path; source has a name that ends in .py, .js or .ts"
    )]
    NotComponent { found: String },

    #[error(
        "found a core WebAssembly module with no function `_start`; expected a component or a WASI program\n\
         help: build a handler for wasm32-wasip2, or a program with a `main` for wasip1"
    )]
    NotProgram,

    #[error(
        "the component cannot be compiled: {0}\nhelp: build it again, and check that the file was copied whole"
    )]
    Invalid(String),

    #[error("the program needs {feature}, which jobcell does not have ({evidence})\nhelp: {help}")]
    Unsupported { feature: &'static str, evidence: String, help: &'static str },

    #[error(
        "compiling the component {0}\nhelp: make the component smaller, for example with a release build, or have the operator raise `compile_time` under [limits]"
    )]
    CompileLimit(String),

    #[error(
        "the component exports {found}; expected the interface `{expected}`, or `wasi:cli/run`\n\
         help: export a handler, as with `jobcell_sdk::handler!`; `jobcell new` writes a project that does"
    )]
    MissingExport { found: String, expected: &'static str },

    #[error(
        "the component's `run` is {found}; expected `{expected}` ({detail})\n\
         help: build it against an unchanged copy of jobcell's wit/job.wit"
    )]
    MistypedExport { found: String, expected: &'static str, detail: String },

    #[error(
        "{0}; expected only `jobcell:job`, `wasi:http` and the WASI 0.2 interfaces of the world `wasi:cli/imports` or, in a module, `wasi_snapshot_preview1`\n\
         help: remove the code or the dependency that needs this import"
    )]
    UnknownImport(String),

    #[error(
        "the component uses `{found}`; expected jobcell:job@{expected} or an earlier 1.x\n\
         help: upgrade jobcell, or build the component against this version's wit/job.wit"
    )]
    UnsupportedWit { found: String, expected: semver::Version },

    #[error(
        "the component starts with {needed} of memory; expected at most its limit of {limit}\n\
         help: give it more, as with `--memory {}MiB`",
        needed.as_u64().div_ceil(1 << 20) * 2
    )]
    MemoryTooSmall { needed: ByteSize, limit: ByteSize },

    #[error("the component is too large for a sandbox: {0}\nhelp: link fewer modules into it")]
    TooLarge(String),

    #[error("{0}")]
    Source(String),

    /// The only variant that is not the component's fault.
    #[error("cannot {action}: {error}\nhelp: check the space and the permissions of the data directory")]
    Host { action: String, error: io::Error },
}
