//! `context`, `progress` and `runtime`: what a guest is told, and what it tells.

use super::job::Job;
use crate::bindings::jobcell::job::{
    context::{self, KeyKind},
    progress, runtime,
};

impl context::Host for Job {
    fn id(&mut self) -> String {
        self.attempt.id.clone()
    }

    fn tenant(&mut self) -> String {
        self.attempt.tenant.to_string()
    }

    fn job_type(&mut self) -> String {
        self.attempt.job_type.to_string()
    }

    fn attempt(&mut self) -> u32 {
        self.run.as_ref().map_or(self.attempt.number, |run| run.attempt())
    }

    fn max_attempts(&mut self) -> u32 {
        self.attempt.max_attempts
    }

    fn time_left_ms(&mut self) -> u64 {
        let time_left =
            if self.is_outside_step() { self.grants.limits.timeout } else { self.deadline.time_left() };
        time_left.as_millis() as u64
    }

    fn enqueued_at_ms(&mut self) -> Option<u64> {
        self.attempt.enqueued_at?.as_millisecond().try_into().ok()
    }

    fn key(&mut self, kind: KeyKind) -> Option<String> {
        let info = self.attempt.info.as_ref()?;
        match kind {
            KeyKind::Order => info.order_key.clone(),
            KeyKind::Dedup => info.dedup.clone(),
            KeyKind::Debounce => info.debounce.clone(),
            KeyKind::Idempotency => info.idempotency_key.clone(),
            KeyKind::Root => info.root.clone(),
        }
    }

    fn parent(&mut self) -> Option<String> {
        self.attempt.info.as_ref()?.parent.clone()
    }

    fn batch(&mut self) -> Option<String> {
        self.attempt.info.as_ref()?.batch.clone()
    }

    fn schedule(&mut self) -> Option<String> {
        self.attempt.info.as_ref()?.schedule.clone()
    }

    fn tick_ms(&mut self) -> Option<u64> {
        self.attempt.info.as_ref()?.tick?.as_millisecond().try_into().ok()
    }
}

impl progress::Host for Job {
    fn report(&mut self, percent: u8, mut message: String) {
        // Far more than is kept, so that no secret is cut in two before it is hidden.
        message.truncate(message.floor_char_boundary(1024 + self.grants.longest_secret()));
        self.meter.services.note_progress(percent, &self.grants.redact(message));
    }
}

impl runtime::Host for Job {
    fn program(&mut self) -> Option<Vec<u8>> {
        self.program.as_deref().map(Vec::from)
    }

    fn reached(&mut self, place: String) {
        self.place = Some(place).filter(|place| place.len() <= 1024);
    }
}
