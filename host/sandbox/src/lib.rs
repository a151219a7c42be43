//! Runs one attempt of a job in a fresh WebAssembly instance, within limits.
//!
//! A [`Sandbox`] turns a component into a [`Guest`], and a guest turns an [`Attempt`] into an
//! [`Outcome`]. This crate is a part of the `jobcell` binary, and its API follows that binary's needs.

mod attempt;
mod cache;
pub mod case;
mod compiler;
mod contract;
mod deadline;
mod diagnose;
mod effects;
mod engine;
mod error;
mod grants;
mod guest;
mod host;
mod http;
mod imports;
mod limits;
mod memory;
mod outcome;
mod output;
mod program;
mod sandbox;
mod services;
mod ticker;
mod turns;

pub use crate::http::{HttpAccess, Origin, OriginError, Traffic};
pub use attempt::Attempt;
pub use compiler::{Compiler, compile_as_child};
pub use effects::{Child, Effects, Write};
pub use error::{LimitError, LoadError, StartError};
pub use grants::{Access, Grants, HIDDEN};
pub use guest::{Guest, Instance};
pub use limits::Limits;
pub use outcome::{Cause, Failure, Outcome, Verdict};
pub use sandbox::{Sandbox, SandboxOptions};
pub use services::{Services, Standalone};
pub use turns::Turns;
