//! One attempt of a run, behind `steps`.

mod declare;
pub(crate) mod ending;
pub(crate) mod events;
mod outcomes;
mod output;
pub(crate) mod sources;
pub(crate) mod state;
