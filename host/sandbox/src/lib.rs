//! Runs one attempt of a job in a fresh WebAssembly instance, within limits.
//!
//! A [`Sandbox`] turns a component into a [`Guest`], and a guest turns an [`Attempt`] into an
//! [`Outcome`]. This crate is a part of the `jobcell` binary, and its API follows that binary's needs.

mod bindings;
mod capabilities;
mod folders;
mod javascript;
pub mod journal;
mod load;
mod model;
pub mod replay;
mod run;

pub use crate::{
    folders::{
        assets::Assets,
        job_folders::JobFolders,
        scratch::{Folder, Scratch},
        walk::{LocalFile, sha256_of},
    },
    load::{
        compiler::{Compiler, RunCompiler, compile_as_child},
        keyed_locks::KeyedLocks,
        sandbox::{Sandbox, SandboxOptions},
        sources::Purpose,
    },
    model::{
        attempt::{Attempt, JobInfo},
        batch::{BatchFailure, BatchResult},
        effects::{Batches, Child, Effects, NewBatch, ParentFile, Write},
        error::{AssetsError, LimitError, LoadError, StartError},
        grants::{Access, AssetsFolder, Grants, HIDDEN},
        http_access::HttpAccess,
        limits::Limits,
        origin::{Origin, OriginError},
        run_services::{NotSaved, Run, RunEnding, RunServices, RunningStep, Save, StepStart, Wait, WaitKind},
        services::{Read, ReadError, Services, Standalone, Traffic},
        source::{Language, Source},
        span::{Operation, Span},
        verdict::{Cause, Failure, Verdict},
    },
    run::{
        guest::Guest,
        offline::{Offline, Surroundings},
        outcome::{Instance, Outcome},
        play::{Played, Playing},
    },
};
