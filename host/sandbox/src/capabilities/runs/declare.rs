//! Matches the steps that a handler declares with those of its journal, and sends their children.

use std::cmp::Reverse;

use wasmtime::Result;

use super::state::{RunState, Stop};
use crate::{
    Cause, Child, Effects, Save, Verdict,
    capabilities::checks::refuse,
    journal::{
        Kind,
        children::child_id,
        record::{Record, StepId},
    },
    model::{
        blob::Blob,
        limits::{MAP_CHILDREN, STEP_NAME_BYTES, STEPS, WAITING_STEPS},
    },
};

/// What the host holds for a step, beside its name and its result.
const BYTES_PER_STEP: usize = 512;

/// About what a child's line and its part of its step's lines take.
const JOURNAL_BYTES_PER_CHILD: usize = 100;

const CHILDREN_PER_SAVE: usize = 500;

const PAYLOAD_BYTES_PER_SAVE: usize = 1 << 20;

/// Ten years.
const LONGEST_MS: u64 = 3650 * 24 * 3600 * 1000;

pub(super) const MEND_MISMATCH: &str = "a run's steps must depend only on its payload and on earlier steps, so read \
    config, secrets and files that can change inside a step; undo the change and retry the job, or cancel it";

impl RunState {
    pub(crate) fn declare_run(&mut self, name: String) -> Result<usize> {
        let step = self.declare(name, Kind::Run, None)?;
        if !self.has_ended(step) {
            self.to_start.push(Reverse((self.journal.steps[step].due_at.unwrap_or(0), step)));
        }
        Ok(step)
    }

    /// For a sleep or a wait.
    pub(crate) fn declare_timed(
        &mut self,
        name: String,
        kind: Kind,
        duration_ms: Option<u64>,
    ) -> Result<usize> {
        let step = self.declare(name, kind, None)?;
        self.begin_waiting(step, duration_ms, None).map(|()| step)
    }

    /// For a call or a map.
    pub(crate) async fn declare_children(
        &mut self,
        (name, kind): (String, Kind),
        job_type: String,
        payloads: Vec<Vec<u8>>,
    ) -> Result<usize> {
        let children = (job_type, payloads.len() as u32);
        let step = self.declare(name, kind, Some(&children))?;
        if payloads.len() > MAP_CHILDREN || children.0.len() > STEP_NAME_BYTES {
            let id = &self.journal.steps[step].id;
            return self.give_up(format!(
                "the step {id} has {} children of the type `{:.80}`; a map can have {MAP_CHILDREN}, of a type whose name \
                 has up to {STEP_NAME_BYTES} bytes; split it, or give each child several items",
                payloads.len(),
                children.0
            ));
        }
        self.begin_waiting(step, None, Some(children))?;
        if self.waiting.last() == Some(&step) && !self.is_check {
            self.send_children(step, payloads).await?;
        }
        Ok(step)
    }

    fn declare(&mut self, name: String, kind: Kind, children: Option<&(String, u32)>) -> Result<usize> {
        if !(1..=STEP_NAME_BYTES).contains(&name.len()) {
            return self
                .give_up(format!("`{name:.80}` cannot be a step's name; use 1 to {STEP_NAME_BYTES} bytes"));
        }
        if let Some(outer) = self.current {
            let outer = &self.journal.steps[outer].id;
            return self.give_up(format!(
                "the step `{name}` is inside the step {outer}; move it out of that step's function"
            ));
        }
        if !self.meter.grow((BYTES_PER_STEP + 3 * name.len()) as u64) {
            return refuse("the run's steps did not fit");
        }
        let occurrence = self.occurrences.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
        let known = self.journal.steps.len();
        let index = self.journal.find_or_add(StepId(name, *occurrence), kind);
        let step = &self.journal.steps[index];
        if index >= STEPS {
            let id = &step.id;
            return self.give_up(format!(
                "the step {id} is past the limit of {STEPS} for one run; let child jobs do a part of the work"
            ));
        }

        if index >= known && !self.is_check && self.running.is_empty() && self.output.take_change() {
            let id = &step.id;
            return self.give_up(format!(
                "the handler changed /out before the step {id} and outside any, where that would happen again at \
                 every resume; move that into `steps.run`, or after the last step"
            ));
        }

        let recorded = step.children.as_ref().map(|it| (it.job_type.clone(), it.count));
        if index < known && (step.kind != kind || recorded.as_ref() != children) {
            let describe = |kind, children: Option<&(String, u32)>| match children {
                Some((job_type, count)) => format!("a {kind} with {count} of the type `{job_type:.80}`"),
                None => format!("a {kind}"),
            };
            let (id, before, now) =
                (&step.id, describe(step.kind, recorded.as_ref()), describe(kind, children));
            let advice = if self.is_check { String::new() } else { format!("; {MEND_MISMATCH}") };
            return self.give_up(format!(
                "the code no longer matches the journal: the step {id} was {before}, and is now {now}{advice}"
            ));
        }
        self.unreached.remove(&index);
        if index < known && !self.is_live {
            self.forget_output.iter().for_each(|forget| forget());
        }
        match step.end {
            _ if self.is_check && self.unreached.is_empty() => return self.stop(Stop::Suspended),
            Some(end) => self.ended.push(Reverse((end.order, index))),
            None if self.is_check && index >= known => {
                self.pretend_done(index, children.map_or(0, |it| it.1))
            }
            None => {}
        }
        Ok(index)
    }

    fn has_ended(&self, step: usize) -> bool {
        self.journal.steps[step].end.is_some()
    }

    /// A check does no I/O, so a new step gives empty results.
    fn pretend_done(&mut self, step: usize, children: u32) {
        let id = self.journal.steps[step].id.clone();
        let result = (self.journal.steps[step].kind == Kind::Run).then(Blob::default);
        self.write(Record::Done { step: id, started_at: None, at: 0, result, has_signal: false });
        self.has_new_steps = true;
        self.empty_results.insert(step, children.min(MAP_CHILDREN as u32));
        self.ended.push(Reverse((0, step)));
    }

    fn begin_waiting(
        &mut self,
        step: usize,
        duration_ms: Option<u64>,
        children: Option<(String, u32)>,
    ) -> Result<()> {
        if self.has_ended(step) {
            return Ok(());
        }
        let (id, kind) = (self.journal.steps[step].id.clone(), self.journal.steps[step].kind);
        if self.waiting.len() == WAITING_STEPS {
            return self.give_up(format!(
                "with the step {id}, over {WAITING_STEPS} sleeps, waits and calls are under way at once; use one map"
            ));
        }
        if self.journal.steps[step].started_at.is_none() {
            self.require_room(
                step,
                children.as_ref().map_or(0, |it| it.1 as usize) * JOURNAL_BYTES_PER_CHILD,
            )?;
            let at = self.now();
            let due_at = duration_ms.map(|ms| at + ms.min(LONGEST_MS) as i64);
            self.write(Record::Started { step: id, kind, at, due_at, children });
            self.is_live = true;
        }
        self.waiting.push(step);
        Ok(())
    }

    /// Sends those that have not been sent, some hundreds to a save.
    async fn send_children(&mut self, step: usize, payloads: Vec<Vec<u8>>) -> Result<()> {
        let id = self.journal.steps[step].id.clone();
        let Some(children) = &self.journal.steps[step].children else { return Ok(()) };
        let (job_type, count) = (children.job_type.clone(), children.count);
        let unsent = (0..).zip(payloads).filter(|(position, _)| !children.is_sent(*position));
        let mut unsent = Vec::from_iter(unsent.map(|child| (children.stem_to_retry(child.0), child)));
        if unsent.is_empty() || children.failure().is_some() {
            return Ok(());
        }
        unsent.sort_by(|(one, _), (other, _)| one.cmp(other));
        let new_stem = self.meter.services.new_id(Some(&job_type));
        let mut awaited = self.awaited();
        awaited.push((new_stem.clone(), count));

        let mut unsent = unsent.into_iter().peekable();
        while let Some(old_stem) = unsent.peek().map(|(stem, _)| stem.clone()) {
            let stem = old_stem.as_ref().unwrap_or(&new_stem);
            let (mut positions, mut effects, mut bytes) = (Vec::new(), Effects::default(), 0);
            while positions.len() < CHILDREN_PER_SAVE
                && bytes < PAYLOAD_BYTES_PER_SAVE
                && let Some((_, (position, payload))) = unsent.next_if(|(stem, _)| *stem == old_stem)
            {
                bytes += payload.len();
                positions.push(position);
                effects.children.push(Child {
                    job_type: job_type.clone(),
                    payload: Blob(payload.into()),
                    id: Some(child_id(stem, position)),
                    is_called: true,
                    ..Child::default()
                });
            }
            let record = Record::Sent { step: id.clone(), stem: stem.clone(), positions };
            let save = Save { effects, awaited: awaited.clone(), ..Save::default() };
            match self.save(step, Some(record), save).await? {
                None => {}
                Some(Verdict::Failed(invalid)) => {
                    self.fail_waiting(step, Cause::Limit, invalid.message);
                    break;
                }
                Some(verdict) => return self.stop(Stop::Ended(verdict)),
            }
        }
        Ok(())
    }

    fn awaited(&self) -> Vec<(String, u32)> {
        let children = self.waiting.iter().filter_map(|&step| self.journal.steps[step].children.as_ref());
        children.flat_map(|it| it.stems.iter().map(|stem| (stem.clone(), it.count))).collect()
    }
}
