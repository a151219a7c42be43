//! What an attempt has open.

use std::{
    collections::VecDeque,
    sync::{
        Arc,
        atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed},
    },
};

use jobcell_connections::{Dialect, Error, Level, Result, Rows, SharedSession};

use crate::{
    Grants,
    capabilities::{deadline::Deadline, memory::Meter},
    replay::{player::Player, recorder::Recorder, sql_reply::SqlReply, tape::Tape},
};

/// It is made at the first use, since most attempts have none. Dropping it gives every socket back.
pub(crate) struct Connections {
    pub(super) grants: Arc<Grants>,
    pub(super) meter: Arc<Meter>,
    pub(super) deadline: Arc<Deadline>,
    pub(super) tape: Option<Tape>,
    pub(super) transaction: Option<SharedSession>,
    pub(super) job_id: String,
    pub(super) handles: Vec<Handle>,
    pub(super) cursors: Vec<Cursor>,
    pub(super) mails: u32,
    /// The deadlock or serialization failure, unless a statement has succeeded since.
    pub(crate) conflict: Option<Error>,
}

pub(super) struct Handle {
    pub(super) id: u32,
    pub(super) name: String,
    pub(super) dialect: Dialect,
    pub(super) server: Server,
    pub(super) levels: Vec<Level>,
}

#[derive(Clone)]
pub(super) enum Server {
    Real(SharedSession),
    Played(Arc<Player>),
}

pub(super) struct Cursor {
    pub(super) id: u32,
    pub(super) handle: u32,
    /// What had to be read before another statement could run.
    pub(super) buffered: VecDeque<(Result<Rows>, Charge)>,
    /// `None` once all is buffered.
    pub(super) rest: Option<Rest>,
    /// Its place in the recording.
    pub(super) recorded: Option<usize>,
}

pub(super) enum Rest {
    Real(SharedSession),
    Played(Arc<Player>, Box<SqlReply>),
}

impl Connections {
    pub(crate) fn new(
        (job_id, transaction): (String, Option<SharedSession>),
        grants: Arc<Grants>,
        meter: Arc<Meter>,
        deadline: Arc<Deadline>,
        tape: Option<Tape>,
    ) -> Self {
        let (handles, cursors) = (Vec::new(), Vec::new());
        Self {
            grants,
            meter,
            deadline,
            tape,
            transaction,
            job_id,
            handles,
            cursors,
            mails: 0,
            conflict: None,
        }
    }

    pub(crate) fn has_open(&self) -> bool {
        !self.handles.is_empty()
    }

    pub(super) fn recorder(&self) -> Option<&Recorder> {
        if let Some(Tape::Record(recorder)) = &self.tape { Some(recorder) } else { None }
    }

    pub(super) fn player(&self) -> Option<Arc<Player>> {
        if let Some(Tape::Play(player)) = &self.tape { Some(player.clone()) } else { None }
    }

    pub(super) fn note_error<T>(&mut self, result: &Result<T>) {
        if let Some(conflict) = result.as_ref().err().filter(|error| error.is_conflict()) {
            self.conflict = Some(conflict.clone());
        }
    }
}

/// From one counter, so that an id which a reused instance has kept means nothing in a later job.
pub(super) fn new_id() -> u32 {
    static LAST: AtomicU32 = AtomicU32::new(0);
    LAST.fetch_add(1, Relaxed)
}

/// Memory that the host holds for the attempt, until this is dropped.
pub(super) struct Charge {
    meter: Arc<Meter>,
    bytes: AtomicUsize,
}

impl Charge {
    pub(super) fn new(meter: &Arc<Meter>) -> Self {
        Self { meter: meter.clone(), bytes: AtomicUsize::new(0) }
    }

    /// Returns whether there was memory for it.
    pub(super) fn raise_to(&self, bytes: usize) -> bool {
        let more = bytes.saturating_sub(self.bytes.load(Relaxed));
        let fits = self.meter.grow(more as u64);
        self.bytes.fetch_add(if fits { more } else { 0 }, Relaxed);
        fits
    }

    /// A message is held once as it came, and once more as values, which can be twice as long.
    pub(super) fn allow(&self) -> impl Fn(usize) -> bool + Send + Sync {
        |length| self.raise_to(3 * length)
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.meter.shrink(*self.bytes.get_mut() as u64);
    }
}
