//! Advances Wasmtime's epoch, which is what interrupts a guest that computes.

use std::{
    io,
    sync::{
        Arc, Weak,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    thread::{self, Thread},
    time::Duration,
};

use wasmtime::Engine;

const TICK: Duration = Duration::from_millis(5);

/// Waking the thread delays a job's start, so it goes on for this long between jobs.
const IDLE_TICKS: u32 = 20;

/// Ticks on a thread of its own, where no guest can starve it, and only while guests are running.
pub(crate) struct Ticker {
    running: Arc<AtomicUsize>,
    thread: Thread,
}

/// The ticker ticks while one of these exists.
pub(crate) struct Ticking<'a>(&'a Ticker);

impl Ticker {
    pub(crate) fn start(engine: Engine) -> io::Result<Self> {
        let running = Arc::default();
        let watched = Arc::downgrade(&running);
        let thread = thread::Builder::new().name("ticker".into()).spawn(move || tick(&engine, &watched))?;
        Ok(Self { running, thread: thread.thread().clone() })
    }

    pub(crate) fn keep_ticking(&self) -> Ticking<'_> {
        if self.running.fetch_add(1, SeqCst) == 0 {
            self.thread.unpark();
        }
        Ticking(self)
    }
}

fn tick(engine: &Engine, running: &Weak<AtomicUsize>) {
    let mut idle_ticks = IDLE_TICKS;
    while let Some(count) = running.upgrade().map(|running| running.load(SeqCst)) {
        idle_ticks = if count == 0 { idle_ticks + 1 } else { 0 };
        if idle_ticks > IDLE_TICKS {
            thread::park();
            idle_ticks = 0;
        }
        thread::sleep(TICK);
        engine.increment_epoch();
    }
}

impl Drop for Ticking<'_> {
    fn drop(&mut self) {
        self.0.running.fetch_sub(1, SeqCst);
    }
}

impl Drop for Ticker {
    fn drop(&mut self) {
        // The thread ends when it finds its counter gone.
        self.running = Arc::default();
        self.thread.unpark();
    }
}
