//! Runs an attempt, in a fresh instance or one that may be reused.

use std::{
    future::poll_fn,
    pin::{Pin, pin},
    sync::Arc,
    task::Poll,
    time::{Duration, Instant},
};

use bytes::Bytes;
use bytesize::ByteSize;
use jiff::Timestamp;
use wasmtime::{Engine, Store, Trap, UpdateDeadline, error::Context};
use wasmtime_wasi::I32Exit;

use super::{
    diagnose,
    entry::{Entry, START, Started},
    host::Host,
    kind::Kind,
    program, ruby, slot_reset,
    ticker::Ticker,
};
use crate::{
    Attempt, Cause, Grants, Instance, Limits, LoadError, Outcome, Services, Verdict,
    bindings::exports::jobcell::job::handler::Failure as Returned,
    capabilities::{deadline::Deadline, failure::Circumstances, http::clients::Clients, job::Job},
    javascript::{calls::Calls, linker::RUN},
    model::limits::{HOST_RESOURCES, SECRETS},
    replay::{recorder::Recorder, tape::Tape},
};

/// A component or a module that is compiled, checked and linked.
#[derive(Clone)]
pub struct Guest {
    pub(crate) entry: Entry,
    pub(crate) engine: Engine,
    pub(crate) digest: String,
    pub(crate) initial_memory: ByteSize,
    pub(crate) code_size: ByteSize,
    /// What its runtime has made of its source, if it was deployed as source.
    pub(crate) program: Option<Bytes>,
    /// Others can share a runtime for as long as somebody has it.
    pub(crate) runtime: Option<Arc<Guest>>,
    /// Its slot is reset after one job in so many.
    pub(crate) reset_slot_every: u32,
    pub(crate) ticker: Arc<Ticker>,
    pub(crate) clients: Arc<Clients>,
}

impl Guest {
    /// The SHA-256 of the component, in hexadecimal.
    pub fn digest(&self) -> &str {
        &self.digest
    }

    /// Whether it is a plain WASI program, whose instance runs once.
    pub fn is_program(&self) -> bool {
        self.entry.kind().is_program()
    }

    /// For source whose runtime is its own, and not one that all share.
    pub fn counting_its_runtime(self) -> Self {
        let code_size = self.code_size + self.runtime.as_ref().map_or(ByteSize(0), |it| it.code_size);
        Self { code_size, ..self }
    }

    /// What it takes to keep it loaded.
    pub fn code_size(&self) -> ByteSize {
        self.code_size
    }

    /// Refuses limits under which the component could not even start.
    pub fn check_limits(&self, limits: &Limits) -> Result<(), LoadError> {
        if self.initial_memory > limits.memory {
            return Err(LoadError::MemoryTooSmall { needed: self.initial_memory, limit: limits.memory });
        }
        Ok(())
    }

    /// Runs one attempt, in `used` if there is one. The guest gives up its thread every few milliseconds,
    /// and dropping the future stops it.
    pub async fn run(
        &self,
        attempt: Attempt,
        payload: &Bytes,
        grants: &Arc<Grants>,
        services: Arc<dyn Services>,
        used: Option<Instance>,
    ) -> Outcome {
        let tape = grants.record.then(|| Tape::Record(Arc::new(Recorder::new(Timestamp::now()))));
        self.run_on(tape, attempt, payload, grants, services, used).await
    }

    pub(crate) async fn run_on(
        &self,
        tape: Option<Tape>,
        attempt: Attempt,
        payload: &Bytes,
        grants: &Arc<Grants>,
        services: Arc<dyn Services>,
        used: Option<Instance>,
    ) -> Outcome {
        let of_instance = (!grants.secret_prefixes.is_empty()).then(|| {
            let seen_secrets = used.as_ref().map(|used| used.store.data().job.grants.seen_secrets.clone());
            Arc::new(Grants { seen_secrets: seen_secrets.unwrap_or_default(), ..(**grants).clone() })
        });
        let grants = of_instance.as_ref().unwrap_or(grants);
        let mut job = Job::new(attempt, grants, services.clone(), &self.clients, tape);
        job.program = self.program.clone();
        if job.attempt.run.is_some()
            && let Err(verdict) = Box::pin(job.load_run()).await
        {
            return Outcome::without_guest(verdict);
        }
        let deadline = job.deadline.clone();
        let (mut store, mut started) = match used {
            Some(Instance { mut store, started }) if job.meter.grow(store.data().limiter.linear) => {
                store.data_mut().begin(job);
                (store, Some(started))
            }
            _ => match Host::new(job, self.entry.kind(), payload) {
                Ok(host) => (self.new_store(host, &grants.limits), None),
                Err(error) => return Outcome::without_guest(Verdict::NotRun(error.to_string())),
            },
        };
        // The first tick can come at once; a short job should not be interrupted by it.
        store.set_epoch_deadline(2);

        let (mut returned, busy) = {
            let call = pin!(self.call(&mut store, &mut started, payload));
            self.drive(call, &deadline, &*services).await
        };

        let Host { job, limiter, output, result, loose_children, .. } = store.data_mut();
        let refusal = job.http.end();
        let conflict = job.close_connections();
        let memory = job.meter.reading();
        let mut output = output.take(|text| grants.redact(text));
        if let Some(stdout) = &result {
            returned = program::returned(returned.map(drop), stdout, &output);
        }
        if let (Ok(Ok(_)), Some(disk)) = (&returned, &job.disk) {
            returned = disk.check().and(returned);
        }
        let had_conflict = conflict.is_some();
        let evidence = diagnose::Evidence {
            circumstances: Circumstances { grants, memory, refusal: refusal.as_deref(), conflict },
            refused_table: limiter.refused_table,
            output: &output,
            place: job.place.as_deref(),
            is_interpreter: job.place.is_some() || self.entry.kind() == Kind::JavaScript,
        };
        let verdict = diagnose::verdict(returned, &evidence);
        if let (Some(stdout), Verdict::Failed(_)) = (result, &verdict) {
            let printed = program::failed_stdout(stdout, grants);
            if !printed.is_empty() && !output.is_empty() && !output.ends_with('\n') {
                output.push('\n');
            }
            output += &printed;
        }
        if let (Some(name), Verdict::Failed(_)) = (&job.denied_secret, &verdict) {
            output +=
                &format!("[the handler has no secret `{name}`, and no --allow-secrets covers that name]\n");
        }
        let effects = std::mem::take(&mut job.effects);
        let recording = match (&job.tape, &verdict) {
            (Some(Tape::Record(recorder)), Verdict::Failed(failure)) => Some(Box::new(recorder.case(
                (&job.attempt, payload),
                (&self.digest, grants),
                &effects,
                failure,
            ))),
            _ => None,
        };

        let (verdict, recording, run) = match job.run.take() {
            None => (verdict, recording, None),
            Some(run) => {
                let mut ended = Box::pin(run.end(verdict, recording)).await;
                if let Some(case) = &mut ended.recording {
                    case.payload = None;
                    case.handler.iter_mut().for_each(|handler| handler.digest = self.digest.clone());
                }
                (ended.verdict, ended.recording, Some(Box::new(ended.ending)))
            }
        };

        let has_ended_well = memory.refused.is_none()
            && !had_conflict
            && !limiter.refused_table
            && *loose_children == 0
            && of_instance.as_ref().is_none_or(|grants| grants.seen_secrets.lock().len() < SECRETS)
            && match &verdict {
                Verdict::Failed(failure) => matches!(failure.cause, Cause::Error | Cause::Rejected),
                other => !matches!(other, Verdict::NotRun(_)),
            };
        let instance = match started.filter(|_| grants.reuse && has_ended_well) {
            Some(started) => Some(Instance { store, started }),
            None if rand::random_ratio(1, self.reset_slot_every) => {
                Box::pin(slot_reset::reset(store, &self.entry)).await;
                None
            }
            None => None,
        };
        let output = refusal.into_iter().fold(output, |output, refusal| format!("{output}[{refusal}]\n"));
        Outcome {
            verdict,
            effects,
            output,
            busy,
            peak_memory: ByteSize(memory.peak),
            recording,
            instance,
            run,
        }
    }

    /// A program's result is on its stdout, so it returns an empty one. Instantiating is boxed, or its state would
    /// make every attempt's future several times as large.
    async fn call(
        &self,
        store: &mut Store<Host>,
        started: &mut Option<Started>,
        payload: &Bytes,
    ) -> wasmtime::Result<Result<Vec<u8>, Returned>> {
        let started = match started {
            Some(started) => started,
            none => match Box::pin(self.start(store)).await? {
                Some(started) => none.insert(started),
                None => return Ok(Ok(Vec::new())),
            },
        };
        match started {
            Started::Handler(plugin) => plugin.jobcell_job_handler().call_run(store, payload).await,
            Started::JavaScript(run) => {
                store.data_mut().javascript = Some(Box::new(Calls::new(payload.clone())));
                Box::pin(run.call_async(&mut *store, ())).await?;
                store
                    .data_mut()
                    .javascript
                    .take()
                    .and_then(|calls| calls.ending)
                    .context("the runtime gave no result")
            }
        }
    }

    /// A program runs to its end here, and leaves nothing to call.
    async fn start(&self, store: &mut Store<Host>) -> wasmtime::Result<Option<Started>> {
        match &self.entry {
            Entry::Handler(linked) => {
                return Ok(Some(Started::Handler(linked.instantiate_async(store).await?)));
            }
            Entry::JavaScript(linked) => {
                let runtime = Box::pin(linked.instantiate_async(&mut *store)).await?;
                return Ok(Some(Started::JavaScript(runtime.get_typed_func(store, RUN)?)));
            }
            Entry::Command(linked) => {
                let command = Box::pin(linked.instantiate_async(&mut *store)).await?;
                command.wasi_cli_run().call_run(store).await?.map_err(|()| I32Exit(1))?;
            }
            Entry::Module(linked) => {
                let module = Box::pin(linked.instantiate_async(&mut *store)).await?;
                module.get_typed_func::<(), ()>(&mut *store, START)?.call_async(store, ()).await?;
            }
            Entry::Ruby(linked) => {
                let ruby = Box::pin(linked.instantiate_async(&mut *store)).await?;
                Box::pin(ruby::run(store, ruby)).await?;
            }
        }
        Ok(None)
    }

    /// Polls the call until it ends or waits past its deadline. Also returns the time spent polling.
    async fn drive<T>(
        &self,
        mut call: Pin<&mut impl Future<Output = wasmtime::Result<T>>>,
        deadline: &Deadline,
        services: &dyn Services,
    ) -> (wasmtime::Result<T>, Duration) {
        let mut busy = Duration::ZERO;
        // The epoch cannot stop a guest that waits in a host call, so it gets a timer.
        let mut waiting = pin!(None);
        let metered = poll_fn(|context| {
            if waiting.is_some() {
                waiting.set(None);
                services.note_wait(false);
            }
            let _ticking = self.ticker.keep_ticking();
            let resumed = Instant::now();
            deadline.note_resumed(resumed);
            let polled = call.as_mut().poll(context);
            busy += resumed.elapsed();
            if polled.is_ready() || deadline.is_preempted() {
                return polled;
            }
            waiting.set(Some(tokio::time::sleep_until(deadline.at().into())));
            let is_late = waiting.as_mut().as_pin_mut().is_some_and(|timer| timer.poll(context).is_ready());
            if is_late || deadline.time_left().is_zero() {
                return Poll::Ready(Err(Trap::Interrupt.into()));
            }
            services.note_wait(true);
            Poll::Pending
        });
        (metered.await, busy)
    }

    fn new_store(&self, host: Host, limits: &Limits) -> Store<Host> {
        let mut store = Store::new(&self.engine, host);
        store.limiter(|host| &mut host.limiter);
        store.set_hostcall_fuel(limits.per_call().as_u64() as usize);
        store.set_max_component_handles(16 * HOST_RESOURCES);
        store.epoch_deadline_callback(|store| {
            let deadline = &store.data().job.deadline;
            if deadline.time_left().is_zero() {
                return Ok(UpdateDeadline::Interrupt);
            }
            deadline.note_preempted();
            Ok(UpdateDeadline::YieldCustom(1, Box::pin(tokio::task::yield_now())))
        });
        store
    }
}
