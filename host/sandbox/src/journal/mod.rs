//! A run's journal: its lines, and what they say of its steps. `docs/internals/keys.md` has the format.

pub(crate) mod children;
pub(crate) mod contents;
pub(crate) mod record;
pub(crate) mod step;
mod summary;

pub use self::{
    contents::{DamagedJournal, Journal},
    record::{Kind, line_of_migration},
    summary::{ChildrenSummary, StepState, StepSummary},
};
