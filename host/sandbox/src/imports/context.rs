//! `context`, `config` and `progress`: what a guest is told, and what it tells.

use crate::host::{
    Host,
    bindings::jobcell::job::{config, context, progress},
};

impl context::Host for Host {
    fn id(&mut self) -> String {
        self.job.attempt.id.clone()
    }

    fn tenant(&mut self) -> String {
        self.job.attempt.tenant.to_string()
    }

    fn job_type(&mut self) -> String {
        self.job.attempt.job_type.to_string()
    }

    fn attempt(&mut self) -> u32 {
        self.job.attempt.number
    }

    fn max_attempts(&mut self) -> u32 {
        self.job.attempt.max_attempts
    }

    fn time_left_ms(&mut self) -> u64 {
        self.job.deadline.time_left().as_millis() as u64
    }
}

impl config::Host for Host {
    fn get(&mut self, name: String) -> Option<String> {
        self.job.grants.config.get(&name).cloned()
    }

    fn secret(&mut self, name: String) -> Option<String> {
        self.job.grants.secrets.get(&name).cloned()
    }
}

impl progress::Host for Host {
    fn report(&mut self, percent: u8, mut message: String) {
        // Far more than is kept, so that no secret is cut in two before it is hidden.
        message.truncate(message.floor_char_boundary(1024 + self.job.grants.longest_secret()));
        self.job.meter.services.note_progress(percent, &self.job.grants.redact(message));
    }
}
