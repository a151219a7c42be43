//! All that belongs to one attempt, and that capabilities work on.

use std::{collections::BTreeMap, sync::Arc};

use bytes::Bytes;
use wasmtime::Result;

use super::{
    checks::{check_size, outside_step, refuse},
    connections::usage::Connections,
    deadline::Deadline,
    disk::Disk,
    memory::Meter,
    runs::state::RunState,
};
use crate::{
    Attempt, Effects, Grants, Limits, Services, Verdict,
    capabilities::http::{clients::Clients, session::Session},
    model::limits::EFFECT_BYTES,
    replay::tape::Tape,
};

/// All that belongs to one attempt, and that a reused instance must not carry to the next.
pub(crate) struct Job {
    pub(crate) attempt: Attempt,
    pub(crate) grants: Arc<Grants>,
    pub(crate) deadline: Arc<Deadline>,
    pub(crate) meter: Arc<Meter>,
    pub(crate) effects: Effects,
    pub(crate) effect_bytes: usize,
    pub(crate) child_files: usize,
    pub(crate) http: Session,
    pub(crate) connections: Option<Box<Connections>>,
    pub(crate) tape: Option<Tape>,
    /// What it has been told of its tenant's secrets, by name.
    pub(super) fetched_secrets: BTreeMap<String, Option<String>>,
    /// The first secret that it asked for and may not read.
    pub(crate) denied_secret: Option<String>,
    pub(crate) disk: Option<Arc<Disk>>,
    pub(crate) program: Option<Bytes>,
    /// Where in its source the handler was last seen.
    pub(crate) place: Option<String>,
    pub(crate) run: Option<Box<RunState>>,
}

impl Job {
    pub(crate) fn new(
        attempt: Attempt,
        grants: &Arc<Grants>,
        services: Arc<dyn Services>,
        clients: &Arc<Clients>,
        tape: Option<Tape>,
    ) -> Self {
        let meter = Arc::new(Meter::new(grants.limits.memory, services));
        let trace = attempt.traceparent.as_ref().and_then(|header| header.parse().ok());
        Self {
            http: Session::new(
                attempt.tenant.clone(),
                grants.clone(),
                meter.clone(),
                clients.clone(),
                tape.clone(),
                trace,
            ),
            connections: None,
            tape,
            fetched_secrets: BTreeMap::new(),
            denied_secret: None,
            disk: attempt.folders.clone().map(|root| Arc::new(Disk::new(root, grants.limits.disk))),
            attempt,
            grants: grants.clone(),
            deadline: Arc::new(Deadline::after(grants.limits.timeout.min(Limits::MAX_TIMEOUT))),
            meter,
            effects: Effects::default(),
            effect_bytes: 0,
            child_files: 0,
            program: None,
            place: None,
            run: None,
        }
    }

    /// Makes it a run, if its attempt is one. The error is how the attempt ends instead.
    pub(crate) async fn load_run(&mut self) -> Result<(), Verdict> {
        let Some(run) = self.attempt.run.take() else { return Ok(()) };
        let (limits, shared) =
            ((&*self.grants, self.attempt.max_attempts), (self.meter.clone(), self.deadline.clone()));
        let output =
            self.attempt.folders.as_ref().map(|folders| folders.join(crate::folders::job_folders::OUT));
        self.run = Some(RunState::load(run, limits, shared, self.tape.as_ref(), output).await?);
        self.http.is_outside_step = true;
        // Its earlier steps' files count too. If they are too many, the next write says so.
        let _ = self.disk.as_ref().map(|disk| disk.check());
        Ok(())
    }

    /// Whether it is a run, and so may not use anything whose answer could differ at a resume.
    pub(crate) fn is_outside_step(&self) -> bool {
        self.run.as_ref().is_some_and(|run| run.current.is_none())
    }

    pub(super) fn require_step(&self, what: &str) -> Result<()> {
        if self.is_outside_step() { refuse(outside_step(what)) } else { Ok(()) }
    }

    pub(crate) fn connections(&mut self) -> &mut Connections {
        let Self { connections, attempt, grants, meter, deadline, tape, run, .. } = self;
        connections.get_or_insert_with(|| {
            let step = run.as_ref().and_then(|run| run.current_key()).unwrap_or_default();
            let job = (attempt.id.clone() + &step, attempt.transaction.take());
            Box::new(Connections::new(job, grants.clone(), meter.clone(), deadline.clone(), tape.clone()))
        })
    }

    /// Gives every socket back, which an instance that is kept would not. Returns the last statement's conflict.
    pub(crate) fn close_connections(&mut self) -> Option<String> {
        self.attempt.transaction = None;
        Some(self.connections.take()?.conflict?.to_string())
    }

    /// For a child of this type or, without one, for a batch.
    pub(super) fn new_id(&mut self, job_type: Option<&str>) -> String {
        let id = self.meter.services.new_id(job_type);
        self.effects.ids.push(id.clone());
        id
    }

    /// Counts bytes that the host keeps for the guest, and that one script will have to take.
    pub(super) fn keep(&mut self, bytes: usize) -> Result<()> {
        self.effect_bytes += bytes;
        check_size("what the handler read, wrote and enqueued", self.effect_bytes, EFFECT_BYTES)?;
        if self.meter.grow(bytes as u64) { Ok(()) } else { refuse("its state and children did not fit") }
    }
}
