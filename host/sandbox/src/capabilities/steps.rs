//! `steps`: gives each attempt of a step its own effects, connections, requests and recording.

use std::{mem, sync::Arc};

use wasmtime::Result;

use super::{
    checks::{refuse, require},
    failure::{Circumstances, of_returned},
    job::Job,
    runs::{events::Event, sources::OfStep, state::RunState},
};
use crate::{
    Effects, Verdict,
    bindings::{
        exports::jobcell::job::handler::{Failure, Postponement, Uncaught},
        jobcell::job::steps::{self, StepFailure},
    },
    journal::Kind,
    replay::{recorder::Recorder, tape::Tape},
};

impl steps::Host for Job {
    async fn run(&mut self, name: String) -> Result<u32> {
        Ok(self.run_state()?.declare_run(name)? as u32)
    }

    async fn sleep(&mut self, name: String, duration_ms: u64) -> Result<u32> {
        Ok(self.run_state()?.declare_timed(name, Kind::Sleep, Some(duration_ms))? as u32)
    }

    async fn wait(&mut self, name: String, timeout_ms: Option<u64>) -> Result<u32> {
        Ok(self.run_state()?.declare_timed(name, Kind::Wait, timeout_ms)? as u32)
    }

    async fn call(&mut self, name: String, job_type: String, payload: Vec<u8>) -> Result<u32> {
        Ok(self.run_state()?.declare_children((name, Kind::Call), job_type, vec![payload]).await? as u32)
    }

    async fn map(&mut self, name: String, job_type: String, payloads: Vec<Vec<u8>>) -> Result<u32> {
        Ok(self.run_state()?.declare_children((name, Kind::Map), job_type, payloads).await? as u32)
    }

    async fn next(&mut self, may_wait: bool) -> Result<steps::Event> {
        self.enter_step(None)?;
        Ok(match self.run_state()?.next(may_wait).await? {
            Event::Start { step, key, transaction } => {
                self.renew_for_step()?;
                let (tape, parent) = (self.tape.clone(), self.http.span.clone());
                let run = self.run_state()?;
                run.work_of(step)?.span = parent.and_then(|parent| parent.child(run.operation(step)));
                run.work_of(step)?.sources = Some(OfStep::new(&key, tape.as_ref(), &run.services));
                self.attempt.transaction = transaction;
                self.enter_step(Some(step))?;
                steps::Event::Start(step as u32)
            }
            Event::Done(step, results) => steps::Event::Done((step as u32, results)),
            Event::Failed(step, message) => steps::Event::Failed((step as u32, message)),
            Event::Idle(delay_ms) => steps::Event::Idle(delay_ms),
        })
    }

    async fn enter(&mut self, step: Option<u32>) -> Result<()> {
        self.enter_step(step.map(|step| step as usize))
    }

    async fn finish(&mut self, step: u32, result: Vec<u8>) -> Result<()> {
        self.enter_step(Some(step as usize))?;
        self.disk.iter().try_for_each(|disk| disk.check())?;
        self.close_connections();
        let effects = self.take_effects();
        self.enter_step(None)?;
        self.renew_for_step()?;
        self.run_state()?.finish(step as usize, result.into(), effects).await
    }

    async fn fail(&mut self, step: u32, failure: StepFailure) -> Result<()> {
        self.enter_step(Some(step as usize))?;
        let (refusal, conflict) = (self.http.take_refusal(), self.close_connections());
        let seen = Circumstances {
            grants: &self.grants,
            memory: self.meter.reading(),
            refusal: refusal.as_deref(),
            conflict,
        };
        let verdict = of_returned(returned(failure), &seen);
        if let (Some(span), Verdict::Failed(failure)) = (&self.http.span, &verdict) {
            span.note_error(&format!("{:?}", failure.cause).to_lowercase());
        }
        let effects = self.take_effects();
        let recording = match (&self.tape, &verdict) {
            (Some(Tape::Record(recorder)), Verdict::Failed(failure)) => {
                Some(Box::new(recorder.case((&self.attempt, &[]), ("", &self.grants), &effects, failure)))
            }
            _ => None,
        };
        self.enter_step(None)?;
        self.renew_for_step()?;
        self.run_state()?.fail(step as usize, verdict, recording).await
    }
}

impl Job {
    fn run_state(&mut self) -> Result<&mut RunState> {
        require(self.grants.steps, "steps", "--allow-steps")?;
        self.run.as_deref_mut().map_or_else(|| refuse("this attempt has no journal"), Ok)
    }

    fn enter_step(&mut self, step: Option<usize>) -> Result<()> {
        self.run_state()?;
        let Some(run) = self.run.as_mut().filter(|run| run.current != step) else { return Ok(()) };
        let sources = run.sources.clone();
        for step in run.current.into_iter().chain(step) {
            let work = run.work_of(step)?;
            mem::swap(&mut self.effects, &mut work.effects);
            mem::swap(&mut self.effect_bytes, &mut work.effect_bytes);
            mem::swap(&mut self.child_files, &mut work.child_files);
            mem::swap(&mut self.connections, &mut work.connections);
            mem::swap(&mut self.http.span, &mut work.span);
            sources.swap(&mut work.sources);
        }
        run.current = step;
        self.http.is_outside_step = step.is_none();
        Ok(())
    }

    /// For when a step starts or ends. Steps that overlap share their recording.
    fn renew_for_step(&mut self) -> Result<()> {
        self.meter.forget_refusal();
        self.http.restart_counts();
        let run = self.run_state()?;
        let now = run.services.now();
        if run.running_steps() == 1 {
            if let Some(Tape::Record(recorder)) = &mut self.tape {
                *recorder = Arc::new(Recorder::new(now));
            }
            self.http.restart(self.tape.clone());
        }
        Ok(())
    }

    fn take_effects(&mut self) -> Effects {
        self.meter.shrink(mem::take(&mut self.effect_bytes) as u64);
        mem::take(&mut self.effects)
    }
}

fn returned(failure: StepFailure) -> Failure {
    match failure {
        StepFailure::Retry(message) => Failure::Retry(message),
        StepFailure::RetryAfter((message, delay_ms)) => {
            Failure::RetryAfter(Postponement { message, delay_ms })
        }
        StepFailure::Snooze((message, delay_ms)) => Failure::Snooze(Postponement { message, delay_ms }),
        StepFailure::Abandon(message) => Failure::Abandon(message),
        StepFailure::Exception((kind, message, trace)) => {
            Failure::Exception(Uncaught { kind, message, trace })
        }
    }
}
