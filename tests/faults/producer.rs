//! A thread that sends work until it is told to stop.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    thread::{self, JoinHandle},
    time::Duration,
};

use jobcell_queue::Error;

use crate::run::setting;

/// Between two calls of a producer of runs, files or orders.
pub(crate) fn gap() -> Duration {
    Duration::from_millis(100 * setting("FAULT_SLOWER_LOAD", 1))
}

pub(crate) struct Producer<T> {
    is_over: Arc<AtomicBool>,
    thread: JoinHandle<Vec<T>>,
}

impl<T: Send + 'static> Producer<T> {
    /// `send` gets what `connect` has made, and the number of its call.
    pub(crate) fn start<C>(
        connect: impl AsyncFnOnce() -> C + Send + 'static,
        send: impl AsyncFn(&mut C, usize) -> T + Send + 'static,
    ) -> Self {
        let is_over = Arc::<AtomicBool>::default();
        let has_to_stop = is_over.clone();
        let thread = thread::spawn(move || {
            tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
                let (mut connection, mut sent) = (connect().await, Vec::new());
                // The test may have failed, and dropped its side.
                while !has_to_stop.load(SeqCst) && Arc::strong_count(&has_to_stop) > 1 {
                    sent.push(send(&mut connection, sent.len()).await);
                }
                sent
            })
        });
        Self { is_over, thread }
    }

    /// What each call has returned.
    pub(crate) fn stop(self) -> Vec<T> {
        self.is_over.store(true, SeqCst);
        self.thread.join().unwrap()
    }
}

/// Whether a producer may meet this error during a fault, and should then try again.
pub(crate) fn is_outage(error: &Error) -> bool {
    matches!(
        error,
        Error::Unreachable { .. }
            | Error::NotDurable { .. }
            | Error::RedisFull { .. }
            | Error::DiskFull { .. }
    )
}

/// `None` if Redis has lost what the call refers to.
pub(crate) async fn until_confirmed<T>(mut call: impl AsyncFnMut() -> Result<T, Error>) -> Option<T> {
    loop {
        let called = call().await;
        tokio::time::sleep(gap()).await;
        match called {
            Ok(reply) => return Some(reply),
            Err(error) if is_outage(&error) => {}
            Err(Error::SignalRefused { .. } | Error::UnknownFile(_)) => return None,
            Err(error) => panic!("{error}"),
        }
    }
}
