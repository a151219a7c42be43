//! How an attempt ended, and what it used.

use std::time::Duration;

use bytesize::ByteSize;
use wasmtime::Store;

use super::{entry::Started, host::Host};
use crate::{Effects, RunEnding, Verdict, replay::case::Case};

/// How an attempt ended, and what it used.
pub struct Outcome {
    /// How it ended.
    pub verdict: Verdict,
    /// What it asked to have committed. That counts only if it is done.
    pub effects: Effects,
    /// The end of what the guest printed. Untrusted text.
    pub output: String,
    /// How long it kept a thread busy.
    pub busy: Duration,
    /// The most memory that it had.
    pub peak_memory: ByteSize,
    /// What it takes to fail this way again, if it failed and was recorded.
    pub recording: Option<Box<Case>>,
    /// Its instance, if that may be reused.
    pub instance: Option<Instance>,
    /// What else there is to store, if it is a run.
    pub run: Option<Box<RunEnding>>,
}

impl Outcome {
    /// Of an attempt whose guest never started.
    pub fn without_guest(verdict: Verdict) -> Self {
        Self {
            verdict,
            effects: Effects::default(),
            output: String::new(),
            busy: Duration::ZERO,
            peak_memory: ByteSize(0),
            recording: None,
            instance: None,
            run: None,
        }
    }
}

/// An instance between attempts. It keeps its place in the pool. Give it only to the same [`Guest`], with
/// the same [`Grants`].
pub struct Instance {
    pub(super) store: Store<Host>,
    pub(super) started: Started,
}

impl Instance {
    /// The size of its linear memories.
    pub fn memory(&self) -> ByteSize {
        ByteSize(self.store.data().limiter.linear)
    }
}
