//! What a lane's running jobs tell the dispatcher.

use std::sync::{Arc, atomic::AtomicUsize};

use jobcell_queue::{QueueName, Usage};
use parking_lot::Mutex;
use tokio::sync::Notify;

pub(crate) struct Activity {
    pub(crate) queue: QueueName,
    /// Jobs that are in a host call now.
    pub(crate) waiting: AtomicUsize,
    /// Jobs that have waited for the first time, or finished without waiting, since this was last taken.
    pub(crate) left_core: AtomicUsize,
    /// Since this was last taken.
    pub(crate) usage: Mutex<Usage>,
    /// Wakes the dispatcher.
    pub(crate) news: Arc<Notify>,
}

impl Activity {
    pub(crate) fn new(queue: QueueName, news: Arc<Notify>) -> Self {
        Self {
            queue,
            waiting: AtomicUsize::new(0),
            left_core: AtomicUsize::new(0),
            usage: Mutex::default(),
            news,
        }
    }
}
