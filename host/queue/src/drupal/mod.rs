//! The queues of Drupal's Redis module, worked in place. `lua/drupal/` changes their keys.

mod interface;
mod options;
mod queue;

pub use interface::{DrupalItem, DrupalQueue};
pub use options::{DrupalLayout, DrupalOptions};
pub(crate) use queue::open;

use crate::{JobType, QueueName, Result, php::Site};

#[derive(Debug)]
pub(crate) struct Drupal {
    pub(crate) options: DrupalOptions,
}

impl Drupal {
    pub(crate) fn new(options: DrupalOptions) -> Result<Self> {
        options.validate()?;
        Ok(Self { options })
    }

    pub(crate) fn job_types(&self) -> &[JobType] {
        &self.options.queues
    }

    pub(crate) fn queue(&self, site: &Site, name: QueueName) -> Option<queue::ItemQueue> {
        self.job_types().contains(&name.job_type).then(|| queue::ItemQueue::new(&self.options, site, name))
    }
}
