//! Where a run has got to in this attempt, and its way to the journal.

use std::{
    cmp::Reverse,
    collections::{BTreeSet, BinaryHeap, HashMap},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use bytes::Bytes;
use wasmtime::Result;

use super::{
    output::Output,
    sources::{OfStep, Sources},
};
use crate::{
    Cause, Effects, Failure, Grants, NotSaved, Operation, Run, RunServices, RunningStep, Save, Span, Verdict,
    capabilities::{
        checks::refuse,
        connections::usage::Connections,
        deadline::{Deadline, Mark},
        failure::failure,
        memory::Meter,
    },
    journal::{Journal, Kind, record::Record},
    model::limits::{JOURNAL_BYTES, RUNNING_STEPS},
    replay::{case::Case, tape::Tape},
};

pub(crate) struct RunState {
    pub(crate) services: Arc<dyn RunServices>,
    pub(crate) sources: Sources,
    pub(super) meter: Arc<Meter>,
    pub(super) deadline: Arc<Deadline>,
    pub(super) timeout: Duration,
    pub(super) max_attempts: u32,
    pub(super) max_running: usize,
    pub(super) is_check: bool,
    /// In a check: whether the code has a step that the journal lacks.
    pub(super) has_new_steps: bool,
    /// In a check: how many results each new step is to give.
    pub(super) empty_results: HashMap<usize, u32>,

    pub(super) output: Output,
    /// The steps that have snoozed in this attempt.
    pub(super) snoozed: BTreeSet<usize>,

    pub(super) journal: Journal,
    /// Every signal up to this time is in `journal`.
    pub(super) read_at: i64,
    pub(super) unsaved: Vec<u8>,
    /// Nothing is stored of the run, and `unsaved` only says that it has begun.
    pub(super) is_blank: bool,

    pub(super) occurrences: HashMap<String, u32>,
    /// The steps of the journal that the handler has yet to declare.
    pub(super) unreached: BTreeSet<usize>,
    /// Steps by the time at which they may start.
    pub(super) to_start: BinaryHeap<Reverse<(i64, usize)>>,
    /// Oldest first.
    pub(super) running: Vec<Running>,
    /// Sleeps, waits, calls and maps that have not ended.
    pub(super) waiting: Vec<usize>,
    /// Steps whose end the handler has yet to be told of, by their order.
    pub(super) ended: BinaryHeap<Reverse<(u32, usize)>>,
    /// The step that the handler is inside.
    pub(crate) current: Option<usize>,

    /// Whether this attempt has got further than earlier ones.
    pub(super) is_live: bool,
    /// Drops what the handler has printed, which an earlier attempt has logged.
    pub(crate) forget_output: Option<Box<dyn Fn() + Send + Sync>>,
    /// The steps whose failure the handler has been told of, and whether that of the last was the last thing.
    pub(super) raised: (Vec<usize>, bool),
    /// It is held back from the log, because the job's attempt may end with it.
    pub(super) last_failure: Option<StepFailure>,
    pub(super) stop: Option<Stop>,
}

pub(super) struct Running {
    pub(super) step: usize,
    pub(super) started_at: i64,
    pub(super) mark: Mark,
    pub(super) work: Work,
}

/// What belongs to one attempt of one step. While the handler is inside that step, the job has it.
#[derive(Default)]
pub(crate) struct Work {
    pub(crate) effects: Effects,
    pub(crate) effect_bytes: usize,
    pub(crate) child_files: usize,
    pub(crate) connections: Option<Box<Connections>>,
    pub(crate) sources: Option<Box<OfStep>>,
    pub(crate) span: Option<Arc<dyn Span>>,
}

pub(super) struct StepFailure {
    pub(super) step: usize,
    pub(super) failure: Failure,
    pub(super) recording: Option<Box<Case>>,
}

/// Why the host has stopped the handler.
pub(super) enum Stop {
    /// It goes on later or, in a check, has got as far as it can.
    Suspended,
    /// No attempt can do better.
    Final,
    Ended(Verdict),
}

impl RunState {
    /// The error is how the attempt ends instead.
    pub(crate) async fn load(
        Run { services, version, is_check }: Run,
        (grants, max_attempts): (&Grants, u32),
        (meter, deadline): (Arc<Meter>, Arc<Deadline>),
        tape: Option<&Tape>,
        output_folder: Option<PathBuf>,
    ) -> Result<Box<Self>, Verdict> {
        let read_at = services.now().as_millisecond();
        let mut journal = Journal::default();
        meter.services.note_wait(true);
        while !read_page(&*services, &meter, |lines| journal.read(lines)).await? {}
        meter.services.note_wait(false);
        journal.reopen_retried();

        let mut unsaved = Vec::new();
        let (began_ms, seed) = journal.began.clone().unwrap_or_else(|| {
            let seed = match tape {
                Some(Tape::Play(player)) => player.seed.clone(),
                _ => hex::encode(rand::random::<[u8; 16]>()),
            };
            unsaved = Record::Began { at: read_at, seed: seed.clone(), version }.line();
            (read_at, seed)
        });
        // Nothing else could have woken it, so a retry is due, or it has been promoted.
        if journal.steps.iter().all(|step| step.kind == Kind::Run || step.end.is_some()) {
            journal.steps.iter_mut().for_each(|step| step.due_at = None);
        }
        let run = Self {
            services,
            sources: Sources::new(began_ms, &seed),
            meter,
            deadline,
            timeout: grants.limits.timeout,
            max_attempts,
            max_running: if grants.transactional.is_some() { 1 } else { RUNNING_STEPS },
            is_check,
            has_new_steps: false,
            empty_results: HashMap::new(),
            output: Output::new(output_folder),
            snoozed: BTreeSet::new(),
            unreached: (0..journal.steps.len()).filter(|&step| !journal.steps[step].is_optional).collect(),
            is_live: journal.steps.is_empty(),
            is_blank: journal.began.is_none(),
            journal,
            read_at,
            unsaved,
            occurrences: HashMap::new(),
            to_start: BinaryHeap::new(),
            running: Vec::new(),
            waiting: Vec::new(),
            ended: BinaryHeap::new(),
            current: None,
            forget_output: None,
            raised: Default::default(),
            last_failure: None,
            stop: None,
        };
        run.deadline.count_from(run.deadline.mark(), run.timeout);
        Ok(Box::new(run))
    }

    pub(super) fn now(&self) -> i64 {
        self.services.now().as_millisecond()
    }

    /// The oldest running step's counts. Without one, the code between two steps has a timeout for itself.
    /// A check has one timeout in all, because it holds a thread that no other job can take.
    pub(super) fn restart_timeout(&self) {
        if self.is_check {
            return;
        }
        let mark = self.running.first().map_or_else(|| self.deadline.mark(), |oldest| oldest.mark);
        self.deadline.count_from(mark, self.timeout);
    }

    pub(crate) fn work_of(&mut self, step: usize) -> Result<&mut Work> {
        match self.running.iter_mut().find(|running| running.step == step) {
            Some(running) => Ok(&mut running.work),
            None => refuse("the handler named a step that is not running"),
        }
    }

    pub(crate) fn running_steps(&self) -> usize {
        self.running.len()
    }

    /// Which attempt of its step the handler is in. Outside a step it is always the first.
    pub(crate) fn attempt(&self) -> u32 {
        self.current.map_or(0, |step| self.journal.steps[step].failed_attempts).saturating_add(1)
    }

    /// The attempt of the step that is about to begin.
    pub(crate) fn operation(&self, step: usize) -> Operation<'_> {
        let step = &self.journal.steps[step];
        Operation::Step { name: &step.id.0, attempt: step.failed_attempts.saturating_add(1) }
    }

    pub(crate) fn current_key(&self) -> Option<String> {
        Some(self.journal.steps[self.current?].id.key())
    }

    pub(super) fn report_running(&self) {
        let describe = |running: &Running| {
            let id = &self.journal.steps[running.step].id;
            RunningStep { name: id.0.clone(), occurrence: id.1, started_ms: running.started_at }
        };
        self.services.note_running(self.running.iter().map(describe).collect());
    }

    pub(super) fn stop<T>(&mut self, stop: Stop) -> Result<T> {
        self.stop = Some(stop);
        refuse("the run has been stopped")
    }

    /// Abandons the job.
    pub(super) fn give_up<T>(&mut self, message: String) -> Result<T> {
        self.stop = Some(Stop::Final);
        refuse(message)
    }

    pub(super) fn require_room(&mut self, step: usize, bytes: usize) -> Result<()> {
        if self.journal.bytes + bytes <= JOURNAL_BYTES {
            return Ok(());
        }
        let id = &self.journal.steps[step].id;
        self.give_up(format!(
            "the step {id} takes the run's journal past its limit of 64 MiB; have steps return less, \
             or let child jobs do a part of the work"
        ))
    }

    /// It is stored with the next save.
    pub(super) fn write(&mut self, record: Record) {
        let line = record.line();
        self.unsaved.extend_from_slice(&line);
        self.is_blank = false;
        self.journal.apply(record, line.len());
    }

    /// Stores what is unsaved, and then `record`, which counts only if that succeeds. Returns how the step's attempt
    /// ends if it does not.
    pub(super) async fn save(
        &mut self,
        step: usize,
        record: Option<Record>,
        save: Save,
    ) -> Result<Option<Verdict>> {
        let line = record.as_ref().map(Record::line).unwrap_or_default();
        self.require_room(step, line.len())?;
        let lines = Bytes::from([&self.unsaved[..], &line].concat());
        let saving = self.services.save(Save { lines, is_between_steps: self.running.is_empty(), ..save });
        match self.deadline.not_counting(&*self.meter.services, saving).await {
            Ok(()) => {
                self.unsaved.clear();
                self.is_blank = false;
                record.into_iter().for_each(|record| self.journal.apply(record, line.len()));
                Ok(None)
            }
            Err(NotSaved::Step(verdict)) => Ok(Some(verdict)),
            Err(NotSaved::Attempt(Verdict::Failed(refusal))) => {
                let message =
                    format!("the step {} cannot be stored: {}", self.journal.steps[step].id, refusal.message);
                self.stop(Stop::Ended(Verdict::Failed(failure(refusal.cause, message))))
            }
            Err(NotSaved::Attempt(verdict)) => self.stop(Stop::Ended(verdict)),
        }
    }

    pub(super) async fn read_received(&mut self) -> Result<()> {
        self.read_at = self.now();
        let Self { services, meter, journal, deadline, .. } = self;
        let reading = async {
            while !read_page(&**services, meter, |lines| journal.read_received(lines)).await? {}
            Ok(())
        };
        match deadline.not_counting(&*meter.services, reading).await {
            Ok(()) => Ok(()),
            Err(verdict) => self.stop(Stop::Ended(verdict)),
        }
    }
}

/// Returns whether it was the last.
async fn read_page<E: ToString>(
    services: &dyn RunServices,
    meter: &Meter,
    take: impl FnOnce(&[u8]) -> Result<(), E>,
) -> Result<bool, Verdict> {
    let (lines, is_last) = services.read_journal().await?;
    if !meter.grow(lines.len() as u64) {
        let message = "the run's journal does not fit into its memory; deploy with more --memory, move the run to \
            that version with `jobcell migrate`, and retry it";
        return Err(Verdict::Failed(failure(Cause::Memory, message.into())));
    }
    take(&lines).map_err(|error| Verdict::Failed(failure(Cause::Unreadable, error.to_string())))?;
    Ok(is_last)
}
