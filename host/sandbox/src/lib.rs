//! Runs one attempt of a job in a fresh WebAssembly instance, within limits.
//!
//! A [`Sandbox`] turns a component into a [`Guest`], and a guest turns an [`Attempt`] into an
//! [`Outcome`]. This crate is a part of the `jobcell` binary, and its API follows that binary's needs.

mod attempt;
mod cache;
mod compiler;
mod contract;
mod deadline;
mod diagnose;
mod engine;
mod error;
mod guest;
mod host;
mod limits;
mod outcome;
mod output;
mod sandbox;
mod ticker;

pub use attempt::Attempt;
pub use compiler::{Compiler, compile_as_child};
pub use error::{LimitError, LoadError, StartError};
pub use guest::Guest;
pub use limits::Limits;
pub use outcome::{Cause, Failure, Outcome, Verdict};
pub use sandbox::{Sandbox, SandboxOptions};
