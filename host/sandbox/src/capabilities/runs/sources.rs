//! A run's clocks and random numbers. Outside a step they are the same at every resume, and inside one they are real.

use std::{convert::Infallible, sync::Arc, time::Duration};

use parking_lot::Mutex;
use rand::{Rng, SeedableRng, TryRng};
use rand_chacha::ChaCha20Rng;
use sha2::{Digest, Sha256};
use wasmtime_wasi::{HostMonotonicClock, HostWallClock, WasiCtxBuilder};

use crate::{
    RunServices,
    replay::{clock::Clock, tape::Tape},
};

const NANOS_PER_MS: i128 = 1_000_000;

#[derive(Clone)]
pub(crate) struct Sources(Arc<Mutex<State>>);

struct State {
    began_ms: i64,
    /// When the last step that the handler knows of ended.
    outside_ms: i64,
    outside: ChaCha20Rng,
    /// Whether the handler may depend on when the run began, or on its seed.
    is_used: bool,
    inside: Option<Box<OfStep>>,
}

/// The sources of one attempt of one step.
pub(crate) struct OfStep {
    numbers: ChaCha20Rng,
    clock: StepClock,
}

enum StepClock {
    Real(Arc<dyn RunServices>),
    Recorded(Clock),
    /// For a case, which must end the same each time. It has Unix nanoseconds.
    Counting(i128),
}

fn seeded(parts: [&str; 2]) -> ChaCha20Rng {
    ChaCha20Rng::from_seed(Sha256::digest(parts.join(" ")).into())
}

impl OfStep {
    pub(crate) fn new(key: &str, tape: Option<&Tape>, services: &Arc<dyn RunServices>) -> Box<Self> {
        let (numbers, clock) = match tape {
            None => (ChaCha20Rng::from_rng(&mut rand::rng()), StepClock::Real(services.clone())),
            Some(Tape::Record(it)) => (seeded([key, &it.seed]), StepClock::Recorded(it.clock.clone())),
            Some(Tape::Play(it)) if it.clock.has_readings() => {
                (seeded([key, &it.seed]), StepClock::Recorded(it.clock.clone()))
            }
            Some(Tape::Play(it)) => {
                (seeded([key, &it.seed]), StepClock::Counting(services.now().as_nanosecond()))
            }
        };
        Box::new(Self { numbers, clock })
    }
}

impl Sources {
    pub(super) fn new(began_ms: i64, seed: &str) -> Self {
        let outside = seeded(["", seed]);
        Self(Arc::new(Mutex::new(State {
            began_ms,
            outside_ms: began_ms,
            outside,
            is_used: false,
            inside: None,
        })))
    }

    /// Hash tables are seeded from the job's id, so that their order needs no line in the journal.
    pub(crate) fn drive(&self, wasi: &mut WasiCtxBuilder, job_id: &str) {
        wasi.insecure_random_seed(rand::RngExt::random(&mut seeded(["", job_id])))
            .insecure_random(self.clone())
            .secure_random(self.clone())
            .wall_clock(self.clone())
            .monotonic_clock(self.clone());
    }

    /// `None` stands for those outside a step.
    pub(crate) fn swap(&self, other: &mut Option<Box<OfStep>>) {
        std::mem::swap(&mut self.0.lock().inside, other);
    }

    pub(super) fn advance_to(&self, unix_ms: i64) {
        let mut state = self.0.lock();
        state.outside_ms = state.outside_ms.max(unix_ms);
    }

    pub(super) fn outside_ms(&self) -> i64 {
        self.0.lock().outside_ms
    }

    pub(super) fn is_used(&self) -> bool {
        self.0.lock().is_used
    }

    fn draw<T>(&self, draw: impl FnOnce(&mut ChaCha20Rng) -> T) -> Result<T, Infallible> {
        let State { inside, outside, is_used, .. } = &mut *self.0.lock();
        *is_used |= inside.is_none();
        Ok(draw(inside.as_mut().map_or(outside, |step| &mut step.numbers)))
    }
}

impl State {
    fn unix_nanos(&mut self) -> i128 {
        match self.inside.as_mut().map(|step| &mut step.clock) {
            None => i128::from(self.outside_ms) * NANOS_PER_MS,
            Some(StepClock::Real(services)) => services.now().as_nanosecond(),
            Some(StepClock::Recorded(clock)) => HostWallClock::now(clock).as_nanos() as i128,
            Some(StepClock::Counting(nanos)) => {
                *nanos += 1000;
                *nanos
            }
        }
    }
}

impl TryRng for Sources {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        self.draw(Rng::next_u32)
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        self.draw(Rng::next_u64)
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        self.draw(|numbers| numbers.fill_bytes(bytes))
    }
}

impl HostWallClock for Sources {
    fn resolution(&self) -> Duration {
        Duration::from_nanos(1)
    }

    fn now(&self) -> Duration {
        let mut state = self.0.lock();
        state.is_used |= state.inside.is_none();
        Duration::from_nanos(state.unix_nanos().try_into().unwrap_or_default())
    }
}

impl HostMonotonicClock for Sources {
    fn resolution(&self) -> u64 {
        1
    }

    fn now(&self) -> u64 {
        let mut state = self.0.lock();
        let since_start = state.unix_nanos() - i128::from(state.began_ms) * NANOS_PER_MS;
        u64::try_from(since_start).unwrap_or_default().saturating_add(1)
    }
}
