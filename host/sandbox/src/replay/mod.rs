//! Recording an attempt as a case, and playing a case.
#![allow(missing_docs, reason = "docs/handlers/testing.md describes every field")]

pub(crate) mod case;
mod case_file;
pub(crate) mod clock;
pub(crate) mod connections;
mod expectation;
pub(crate) mod mail_reply;
pub(crate) mod player;
pub(crate) mod recorder;
pub(crate) mod sql_reply;
pub(crate) mod tape;

pub use self::{
    case::{Case, ChildResult, Context, Reply, Settings, Signal},
    case_file::CaseFile,
    expectation::{Ending, Expectation, ExpectedChild},
};
pub use crate::model::blob::Blob;
