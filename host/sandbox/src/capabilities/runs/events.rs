//! Decides what a run does next.

use std::{cmp::Reverse, time::Duration};

use jobcell_connections::SharedSession;
use wasmtime::Result;

use super::state::{RunState, Running, Stop, Work};
use crate::{
    Cause, Save, StepStart,
    journal::{Kind, record::Record},
};

/// A further step starts only while fewer running ones have a socket. Or they could take the whole pool, and the
/// handler would wait for itself.
const STEPS_WITH_SOCKETS: usize = 2;

pub(crate) enum Event {
    Start { step: usize, key: String, transaction: Option<SharedSession> },
    Done(usize, Vec<Vec<u8>>),
    Failed(usize, String),
    Idle(Option<u64>),
}

impl RunState {
    /// For a handler that is outside every step.
    pub(crate) async fn next(&mut self, may_wait: bool) -> Result<Event> {
        loop {
            if let Some(Reverse((_, step))) = self.ended.pop() {
                return Ok(self.hand_over(step));
            }
            if self.is_check {
                return if may_wait { self.stop(Stop::Suspended) } else { Ok(Event::Idle(None)) };
            }
            let now = self.now();
            if let Some((_, step)) = self.first_to_end().filter(|(time, _)| *time <= now) {
                self.end_waiting(step).await?;
                continue;
            }
            let next_start = self.to_start.peek().filter(|_| self.has_room()).map(|Reverse(next)| *next);
            if let Some((_, step)) = next_start.filter(|(time, _)| *time <= now) {
                self.to_start.pop();
                match self.start(step).await? {
                    Some(event) => return Ok(event),
                    None => continue,
                }
            }

            let due = self.first_to_end().into_iter().chain(next_start).min();
            let delay_ms = due.map(|(time, _)| time.abs_diff(now));
            if !may_wait || !self.running.is_empty() || (self.waiting.is_empty() && self.to_start.is_empty())
            {
                return Ok(Event::Idle(delay_ms));
            }
            // A retry gets a fresh instance, and a wait has nothing that would wake this one.
            let only_sleeps = self.to_start.is_empty()
                && self.waiting.iter().all(|&step| self.journal.steps[step].kind == Kind::Sleep);
            let sleeping = self.services.sleep(Duration::from_millis(delay_ms.unwrap_or_default()));
            if !only_sleeps || !self.deadline.not_counting(&*self.meter.services, sleeping).await {
                break;
            }
        }
        self.stop(Stop::Suspended)
    }

    fn hand_over(&mut self, index: usize) -> Event {
        self.restart_timeout();
        let step = &mut self.journal.steps[index];
        step.end.inspect(|end| self.sources.advance_to(end.at));
        let error = step.error();
        self.raised.1 = error.is_some();
        if let Some(message) = error {
            self.raised.0.push(index);
            return Event::Failed(index, message);
        }
        let mut results = Vec::from_iter(step.result.take().map(Vec::from));
        if step.kind == Kind::Run {
            self.meter.shrink(results.iter().map(Vec::len).sum::<usize>() as u64);
        }
        results.extend(
            step.children.iter().flat_map(|children| children.results()).map(|result| result.to_vec()),
        );
        results.extend((0..self.empty_results.remove(&index).unwrap_or(0)).map(|_| Vec::new()));
        Event::Done(index, results)
    }

    /// The waiting step that has ended or will end first, as far as that is known, with its time.
    pub(super) fn first_to_end(&self) -> Option<(i64, usize)> {
        let ends = self.waiting.iter().filter_map(|&index| {
            let step = &self.journal.steps[index];
            // What has been read has happened, even if this clock is a little behind.
            let received_at = match &step.children {
                Some(it) => (it.done == it.count || it.failure().is_some()).then_some(it.decided_at),
                None => self.signal_for(index),
            };
            Some((received_at.map(|time| time.min(self.read_at)).or(step.due_at)?, index))
        });
        ends.min()
    }

    /// When the signal that this step is to take came. One that came after its timeout is kept for a later wait.
    fn signal_for(&self, step: usize) -> Option<i64> {
        let step = &self.journal.steps[step];
        let time = self.journal.signal_time(&step.id.0).filter(|_| step.kind == Kind::Wait);
        time.filter(|&time| step.due_at.is_none_or(|due_at| time <= due_at))
    }

    async fn end_waiting(&mut self, index: usize) -> Result<()> {
        let (step, has_signal) = (&self.journal.steps[index], self.signal_for(index).is_some());
        if step.kind == Kind::Wait && !has_signal && Some(self.read_at) < step.due_at {
            return self.read_received().await;
        }
        match step.children.as_ref().and_then(|children| children.failure()) {
            Some(message) => self.fail_waiting(index, Cause::Error, message.into()),
            None => {
                let (step, at) = (step.id.clone(), self.now());
                self.waiting.retain(|&other| other != index);
                self.write(Record::Done { step, started_at: None, at, result: None, has_signal });
                self.note_ended(index);
            }
        }
        Ok(())
    }

    fn has_room(&self) -> bool {
        let has_socket =
            |running: &&Running| running.work.connections.as_ref().is_some_and(|it| it.has_open());
        self.running.len() < self.max_running
            && self.running.iter().filter(has_socket).count() < STEPS_WITH_SOCKETS
    }

    /// `None` if the step has committed in an earlier attempt.
    async fn start(&mut self, step: usize) -> Result<Option<Event>> {
        self.is_live = true;
        // What has led to the step is stored first, so that a resume cannot take another way after its effects.
        let must_save = if self.is_blank { self.sources.is_used() } else { !self.unsaved.is_empty() };
        if must_save && let Some(verdict) = self.save(step, None, Save::default()).await? {
            return self.stop(Stop::Ended(verdict));
        }
        let key = self.journal.steps[step].id.key();
        let starting =
            self.deadline.not_counting(&*self.meter.services, self.services.start_step(&key)).await;
        let started_at = self.now();
        match starting {
            Ok(StepStart::Open(transaction)) => {
                self.running.push(Running {
                    step,
                    started_at,
                    mark: self.deadline.mark(),
                    work: Work::default(),
                });
                self.restart_timeout();
                self.report_running();
                Ok(Some(Event::Start { step, key, transaction }))
            }
            Ok(StepStart::Committed(result, effects)) => {
                self.store_result(step, started_at, result, *effects).await?;
                // Its files are in the store, and only a resume puts them into /out.
                if self.ended.is_empty() { Ok(None) } else { self.stop(Stop::Suspended) }
            }
            Err(verdict) => self.stop(Stop::Ended(verdict)),
        }
    }
}
