//! How many of a queue's jobs to hold.
//!
//! Holding too few leaves cores idle during a round trip. Holding too many keeps jobs from other
//! daemons, and has long computations share cores so that none finishes soon.

use std::time::{Duration, Instant};

use crate::scheduling::fair::TURN;

/// Jobs are claimed this far ahead, beyond one round trip, at the rate that they have been going.
const HORIZON: Duration = Duration::from_millis(10);

/// While long jobs take every core, one more is let in this often, so that a stuck job holds up no others.
const CROWD_EVERY: Duration = Duration::from_millis(100);

const MAX_CROWD_PER_CORE: usize = 4;

const MAX_AHEAD: usize = 2500;

/// Beside many other queues, one of quick jobs claims for so many turns at once, or Redis would take more time than its jobs.
const TURNS_PER_CLAIM: u32 = 3;

/// From here on, a call to Redis takes as long as one of the jobs.
const MANY_PER_TURN: usize = 8;

/// How long the other queues' claims can take to run.
pub(crate) fn turns_of_others(queues_with_jobs: usize) -> Duration {
    TURN * TURNS_PER_CLAIM * queues_with_jobs.saturating_sub(1) as u32
}

/// What a queue worker holds now.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Holding {
    /// Jobs that have a core or want one, whether they have started or not.
    pub(crate) computing: usize,
    /// Jobs that wait in a host call.
    pub(crate) waiting: usize,
}

#[derive(Debug)]
pub(crate) struct Pace {
    cores: usize,
    /// Jobs that left their core within about one horizon: they finished, or began to wait.
    throughput: f64,
    /// Jobs that finished within about one horizon, and took less than one.
    quick_finishes: f64,
    decayed_at: Instant,
    progress_at: Instant,
    round_trip: Duration,
    /// How long its jobs take when nothing gets in their way. Unlike the throughput, it outlasts a wait in line.
    job_time: Option<Duration>,
}

impl Pace {
    pub(crate) fn new(cores: usize, now: Instant) -> Self {
        let round_trip = Duration::ZERO;
        Self {
            cores,
            throughput: 0.0,
            quick_finishes: 0.0,
            decayed_at: now,
            progress_at: now,
            round_trip,
            job_time: None,
        }
    }

    /// Call it before anything else is noted or asked at a new time.
    pub(crate) fn advance(&mut self, now: Instant, holding: Holding) {
        let elapsed = now.saturating_duration_since(self.decayed_at);
        let kept = (-elapsed.div_duration_f64(HORIZON + self.round_trip)).exp();
        self.throughput *= kept;
        self.quick_finishes *= kept;
        self.decayed_at = now;
        if holding.computing == 0 {
            self.progress_at = now;
        }
    }

    pub(crate) fn note_left_core(&mut self, jobs: usize) {
        if jobs > 0 {
            self.throughput += jobs as f64;
            self.progress_at = self.decayed_at;
        }
    }

    pub(crate) fn note_finished(&mut self, took: Duration) {
        self.quick_finishes += f64::from(took < HORIZON);
        // One that took a little longer may only have lost its core for a moment.
        // The first may have been an odd one, such as a job that was superseded.
        let so_far = self.job_time.unwrap_or(took.max(TURN / MANY_PER_TURN as u32));
        let believed = if took < HORIZON { took.min(so_far * 3 / 2) } else { took };
        self.job_time = Some(((so_far + believed) / 2).min(TURN));
    }

    pub(crate) fn note_round_trip(&mut self, round_trip: Duration) {
        self.round_trip = round_trip.min(10 * HORIZON);
    }

    /// How many jobs may compute at once, however slowly they go.
    pub(crate) fn cores_share(&self) -> usize {
        let stalled = self.decayed_at.saturating_duration_since(self.progress_at);
        let crowd = stalled.div_duration_f64(CROWD_EVERY) as usize;
        (self.cores + crowd).min(self.cores * MAX_CROWD_PER_CORE)
    }

    fn window(&self) -> usize {
        self.cores_share() + (self.throughput as usize).min(MAX_AHEAD)
    }

    /// Beside many other queues a queue's throughput is low, but it should still fill its turn.
    fn per_turn(&self) -> usize {
        (TURN.as_nanos() / self.job_time.unwrap_or(TURN).as_nanos().max(1)) as usize
    }

    fn is_quick(&self) -> bool {
        self.quick_finishes >= 1.0
    }

    /// The slots that other queues cannot count on. A quick job's slot is free again in a moment.
    pub(crate) fn slots_taken(&self, holding: Holding) -> usize {
        let turns = holding.computing.div_ceil(self.per_turn()).max(holding.computing.min(self.cores));
        holding.waiting + if self.is_quick() { 0 } else { turns }
    }

    /// How many more jobs to claim, given the free slots that this queue may have.
    pub(crate) fn want(&self, holding: Holding, free_slots: usize) -> usize {
        let room = self.window().saturating_sub(holding.computing);
        let is_moving = self.is_quick() || holding.computing + holding.waiting == 0;
        let turns = if self.has_short_jobs() { TURNS_PER_CLAIM as usize } else { 1 };
        let is_low = holding.computing < self.per_turn();
        let turn = if is_moving && is_low { self.per_turn() * turns - holding.computing } else { 0 };
        match free_slots {
            0 => 0,
            _ if self.is_quick() => room.max(turn),
            _ => room.min(free_slots).max(turn),
        }
    }

    /// A rate counts claims, so under one they must not come long before their jobs start.
    pub(crate) fn want_under_rate(&self, holding: Holding, free_slots: usize) -> usize {
        self.want(holding, free_slots).min(self.cores_share().saturating_sub(holding.computing))
    }

    /// Whether its jobs are over in a moment, once they get their turn.
    pub(crate) fn has_short_jobs(&self) -> bool {
        self.per_turn() >= MANY_PER_TURN
    }

    /// Whether the jobs that have just finished were too few to fill a turn, as a queue's first claims are.
    pub(crate) fn has_turn_left(&self, finished: usize) -> bool {
        self.is_quick() && self.has_short_jobs() && (1..self.per_turn()).contains(&finished)
    }

    /// Whether its jobs are short and some have run since then. The rest are only waiting for their next turn.
    pub(crate) fn has_had_turn_since(&self, time: Instant) -> bool {
        self.has_short_jobs() && self.progress_at > time
    }

    /// Whether enough is claimed ahead that a round trip can wait, and carry more when it goes.
    pub(crate) fn has_enough_claimed(&self, holding: Holding) -> bool {
        let lasts_a_round_trip = (HORIZON / 2 + self.round_trip).div_duration_f64(HORIZON + self.round_trip);
        holding.computing > self.cores_share().max((self.window() as f64 * lasts_a_round_trip) as usize)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: Duration = Duration::from_millis(1);

    fn computing(computing: usize) -> Holding {
        Holding { computing, waiting: 0 }
    }

    fn finish_quickly(pace: &mut Pace, jobs: usize) {
        pace.note_left_core(jobs);
        (0..jobs).for_each(|_| pace.note_finished(MS / 50));
    }

    #[test]
    fn begins_with_a_job_for_each_core_that_has_a_slot() {
        let pace = Pace::new(2, Instant::now());
        assert_eq!(pace.want(computing(0), 256), 2);
        assert_eq!(pace.want(computing(0), 1), 1);
        assert_eq!(pace.want(computing(2), 256), 0);
    }

    #[test]
    fn claims_nothing_ahead_under_a_rate() {
        let mut pace = Pace::new(2, Instant::now());
        finish_quickly(&mut pace, 300);
        assert_eq!([0, 1, 2].map(|jobs| pace.want_under_rate(computing(jobs), 256)), [2, 1, 0]);
    }

    #[test]
    fn claims_ahead_while_jobs_go_quickly_and_stops_when_they_do_not() {
        let start = Instant::now();
        let mut pace = Pace::new(2, start);
        finish_quickly(&mut pace, 300);
        assert_eq!(pace.want(computing(2), 1), 300);
        assert_eq!(pace.want(computing(2), 0), 0);
        assert_eq!(pace.slots_taken(computing(300)), 0);

        pace.advance(start + 90 * MS, computing(2));
        assert_eq!(pace.want(computing(2), 256), 0);
        assert_eq!(pace.slots_taken(computing(2)), 2);
    }

    #[test]
    fn after_a_long_wait_in_line_quick_jobs_still_come_some_turns_at_a_time() {
        let start = Instant::now();
        let mut pace = Pace::new(2, start);
        finish_quickly(&mut pace, 30);
        pace.advance(start + 500 * MS, computing(0));
        assert_eq!((pace.want(computing(0), 1), pace.slots_taken(computing(100))), (300, 2));

        pace.note_finished(500 * MS);
        assert_eq!(pace.want(computing(0), 1), 1);
    }

    #[test]
    fn only_a_few_short_jobs_that_have_just_run_leave_some_of_a_turn() {
        let start = Instant::now();
        let mut pace = Pace::new(2, start);
        finish_quickly(&mut pace, 30);
        assert_eq!([0, 30, 100].map(|jobs| pace.has_turn_left(jobs)), [false, true, false]);
        // These have been given back.
        pace.advance(start + 50 * MS, computing(0));
        assert!(!pace.has_turn_left(30));

        finish_quickly(&mut pace, 1);
        pace.note_finished(50 * MS);
        assert!(!pace.has_turn_left(1));
    }

    #[test]
    fn a_turn_counts_only_while_jobs_are_short() {
        let start = Instant::now();
        let mut pace = Pace::new(2, start);
        pace.advance(start + 10 * MS, computing(300));
        finish_quickly(&mut pace, 100);
        assert_eq!([5, 15].map(|at| pace.has_had_turn_since(start + at * MS)), [true, false]);
        pace.note_finished(50 * MS);
        assert!(!pace.has_had_turn_since(start + 5 * MS));
    }

    #[test]
    fn one_instant_job_does_not_bring_hundreds() {
        let mut pace = Pace::new(2, Instant::now());
        pace.note_finished(Duration::ZERO);
        assert_eq!(pace.want(computing(0), 256), 48);
    }

    #[test]
    fn jobs_that_wait_are_limited_by_slots_and_not_by_cores() {
        let mut pace = Pace::new(2, Instant::now());
        pace.note_left_core(100);
        let holding = Holding { computing: 0, waiting: 100 };
        assert_eq!((pace.want(holding, 500), pace.want(holding, 7)), (102, 7));
    }

    #[test]
    fn long_jobs_share_cores_up_to_a_limit() {
        let start = Instant::now();
        let mut pace = Pace::new(2, start);
        pace.advance(start + 250 * MS, computing(2));
        assert_eq!(pace.want(computing(2), 256), 2);
        pace.advance(start + 9000 * MS, computing(4));
        assert_eq!(pace.want(computing(4), 256), 4);
    }
}
