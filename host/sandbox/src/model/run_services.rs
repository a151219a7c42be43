//! What the sandbox needs from whoever keeps a run's journal.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use bytes::Bytes;
use jiff::Timestamp;
use jobcell_connections::SharedSession;

use super::{
    effects::Effects,
    verdict::{Failure, Verdict},
};

/// One attempt of a job with steps.
#[derive(Clone)]
pub struct Run {
    /// Keeps its journal.
    pub services: Arc<dyn RunServices>,
    /// The number of the version that runs it.
    pub version: u32,
    /// It only replays the journal, and is done if the handler has every step of that.
    pub is_check: bool,
}

/// The daemon's side of a run. An error that is a [`Verdict`] is how the attempt ends.
#[async_trait]
pub trait RunServices: Send + Sync {
    /// On the clock that stamps signals, and never ahead of it.
    fn now(&self) -> Timestamp;

    /// The delay after a step's attempt of this number has failed.
    fn retry_delay(&self, attempt: u32) -> Duration;

    /// For how long a step may go on snoozing.
    fn max_snooze_age(&self) -> Duration;

    /// The next whole lines of the journal, and whether that is all there is now.
    async fn read_journal(&self) -> Result<(Bytes, bool), Verdict>;

    /// Lets the time pass, or returns `false` if the run is to give up its instance for it.
    async fn sleep(&self, duration: Duration) -> bool;

    /// `key` is the same for every attempt of a step, and for no other step of the run.
    async fn start_step(&self, key: &str) -> Result<StepStart, Verdict>;

    /// For a step that has failed. Returns how its attempt ends instead, if its transaction could not be undone.
    async fn roll_back_step(&self) -> Option<Verdict>;

    /// Returns when the lines and the effects are stored, all or none.
    async fn save(&self, save: Save) -> Result<(), NotSaved>;

    /// Hears which steps are under way.
    fn note_running(&self, steps: Vec<RunningStep>);

    /// Hears of a step's failed attempt that the job's verdict will not name.
    fn log_step_failure(&self, attempt: u32, failure: &Failure);
}

/// What the handler's database says of a step.
pub enum StepStart {
    /// It is to run, in this transaction if the handler is transactional.
    Open(Option<SharedSession>),
    /// It has committed with this result and these effects, which are yet to be saved.
    Committed(Bytes, Box<Effects>),
}

/// Lines for the journal, and what is stored with them.
#[derive(Default)]
pub struct Save {
    /// Each ends with a line feed.
    pub lines: Bytes,
    /// Of the step that has finished, if one has. Its transaction and what `/out` has belong to this save.
    pub result: Option<Bytes>,
    /// That step's, or the children of a call or a map.
    pub effects: Effects,
    /// With such children: the stem of their ids and their count, for all that the run waits for.
    pub awaited: Vec<(String, u32)>,
    /// Whether no step is running.
    pub is_between_steps: bool,
}

/// Why nothing was stored.
pub enum NotSaved {
    /// The step's attempt ends so.
    Step(Verdict),
    /// The job's attempt ends so.
    Attempt(Verdict),
}

/// A step that has begun and has not ended.
#[allow(missing_docs, reason = "the fields are those of `jobcell job`")]
pub struct RunningStep {
    pub name: String,
    pub occurrence: u32,
    pub started_ms: i64,
}

/// What a run's attempt leaves, beside its verdict.
#[derive(Debug, Default)]
pub struct RunEnding {
    /// For the journal. `None` if the job has got to no step, and so needs no journal and is on no version.
    pub lines: Option<Bytes>,
    /// It goes on later. A verdict that is a failure is then a step's.
    pub wait: Option<Wait>,
    /// No further attempt can mend its failure.
    pub is_final: bool,
    /// If its failure is a step's: which attempt of that step it was.
    pub step_attempt: Option<u32>,
}

/// When a run goes on.
#[derive(Debug, Clone, Copy)]
pub struct Wait {
    /// What it waits for.
    pub kind: WaitKind,
    /// At this time in any case.
    pub until: Option<Timestamp>,
    /// How many signals and children's endings it has read. A further signal or failure wakes it.
    pub received: u64,
    /// So many of those in all wake it too.
    pub wake_at: Option<u64>,
}

/// What a run waits for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WaitKind {
    /// The end of a sleep.
    Sleep,
    /// A step's next attempt.
    Retry,
    /// A signal or children.
    Others,
}
