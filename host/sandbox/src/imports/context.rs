//! `context` and `config`: what a guest is told.

use crate::host::{
    Host,
    bindings::jobcell::job::{config, context},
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
