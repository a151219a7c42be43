//! Merges a component's core modules before it is compiled.
//!
//! Wasmtime joins them anew for each instance, which is most of a Python job's time. Nothing here is trusted:
//! Wasmtime validates the result as it would any component.

mod component;
mod instance;
mod module;
mod read;
mod stages;
#[cfg(test)]
mod tests;

pub(super) use component::merged;
