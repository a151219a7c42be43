//! The host's side of the runtime for JavaScript, which is in `sdk/runtimes/js`.
//!
//! That runtime is a core module, since no tool makes a component of QuickJS that can await. It reaches the same
//! capabilities as a component does, through one function. Installed runtimes stay in use, so a call never changes.

pub(crate) mod calls;
mod children;
mod connections;
mod fetch;
pub(crate) mod linker;
mod steps;
