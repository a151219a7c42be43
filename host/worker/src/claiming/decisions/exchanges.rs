//! When to send an exchange: the call that settles finished jobs and claims new ones.

use std::time::{Duration, Instant};

/// While a queue has enough jobs claimed, finished jobs wait up to this long, so that they are stored in one call.
const GATHER_FOR: Duration = Duration::from_millis(10);
/// So many finished jobs are worth an exchange of their own, beside those under way.
const FLOOD: usize = 200;
/// The same for steps, whose guests would otherwise all wait at once.
const FLOOD_OF_STEPS: usize = 32;
/// Redis answers all that it has read in one go, so with fewer it would often be left with none.
const MAX_UNDER_WAY: usize = 4;
const CUT_OFF_AFTER: Duration = Duration::from_millis(500);

/// One queue's exchanges that are under way.
pub(crate) struct Exchanges {
    under_way: usize,
    asked: usize,
    last_sent_at: Instant,
    is_cut_off: bool,
}

/// What bears on the next exchange.
#[derive(Clone, Copy, Default)]
pub(crate) struct Situation {
    pub(crate) finished_jobs: usize,
    /// Those of the finished jobs that are only steps. Their guests wait for the reply.
    pub(crate) finished_steps: usize,
    pub(crate) has_enough_claimed: bool,
    /// For how long the rest of its claim may yet wait for other queues' turns. Its finished jobs wait with it.
    pub(crate) in_line_for: Duration,
    /// Whether Redis may work on one exchange while the reply to another is read.
    pub(crate) may_overlap: bool,
}

impl Exchanges {
    pub(crate) fn new(now: Instant) -> Self {
        Self { under_way: 0, asked: 0, last_sent_at: now, is_cut_off: false }
    }

    pub(crate) fn is_any_under_way(&self) -> bool {
        self.under_way > 0
    }

    /// How many jobs they ask for.
    pub(crate) fn asked(&self) -> usize {
        self.asked
    }

    /// The reply is so late that queues on other shards may have this one's slots.
    pub(crate) fn is_cut_off(&self) -> bool {
        self.is_cut_off
    }

    pub(crate) fn advance(&mut self, now: Instant) {
        self.is_cut_off = self.is_any_under_way() && now > self.last_sent_at + CUT_OFF_AFTER;
    }

    pub(crate) fn may_send(&self, situation: Situation, now: Instant) -> bool {
        let is_flood = situation.may_overlap
            && (situation.finished_jobs >= FLOOD || situation.finished_steps >= FLOOD_OF_STEPS);
        let has_room = self.under_way == 0 || (is_flood && self.under_way < MAX_UNDER_WAY);
        let gather_for =
            situation.in_line_for.max(if situation.has_enough_claimed { GATHER_FOR } else { Duration::ZERO });
        let is_gathering = situation.finished_steps == 0 && now < self.last_sent_at + gather_for;
        has_room && !is_gathering
    }

    pub(crate) fn note_sent(&mut self, asked: usize, now: Instant) {
        self.under_way += 1;
        self.asked += asked;
        self.last_sent_at = now;
    }

    pub(crate) fn note_reply(&mut self, asked: usize) {
        self.under_way -= 1;
        self.asked -= asked;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finished_jobs_gather_only_while_enough_are_claimed() {
        let now = Instant::now();
        let exchanges = Exchanges::new(now);
        let with_enough = Situation { finished_jobs: 1, has_enough_claimed: true, ..Situation::default() };
        assert!(!exchanges.may_send(with_enough, now));
        assert!(exchanges.may_send(with_enough, now + GATHER_FOR));
        assert!(exchanges.may_send(Situation { has_enough_claimed: false, ..with_enough }, now));
        assert!(exchanges.may_send(Situation { finished_steps: 1, ..with_enough }, now));
    }

    #[test]
    fn finished_jobs_wait_for_the_rest_of_a_claim_that_is_in_line() {
        let now = Instant::now();
        let in_line = Situation { finished_jobs: 1, in_line_for: 5 * GATHER_FOR, ..Situation::default() };
        let exchanges = Exchanges::new(now);
        assert_eq!([4, 6].map(|times| exchanges.may_send(in_line, now + times * GATHER_FOR)), [false, true]);
    }

    #[test]
    fn only_a_flood_has_several_under_way_and_no_more_than_four() {
        let now = Instant::now();
        let mut exchanges = Exchanges::new(now);
        let flood = Situation { finished_jobs: FLOOD, may_overlap: true, ..Situation::default() };
        exchanges.note_sent(10, now);
        assert!(!exchanges.may_send(Situation { finished_jobs: FLOOD - 1, ..flood }, now));
        assert!(!exchanges.may_send(Situation { may_overlap: false, ..flood }, now));
        while exchanges.may_send(flood, now) {
            exchanges.note_sent(10, now);
        }
        assert_eq!(exchanges.asked(), 40);
    }

    #[test]
    fn a_queue_is_cut_off_while_its_reply_is_late() {
        let (now, late) = (Instant::now(), Instant::now() + 2 * CUT_OFF_AFTER);
        let mut exchanges = Exchanges::new(now);
        exchanges.note_sent(1, now);
        exchanges.advance(late);
        assert!(exchanges.is_cut_off());
        exchanges.note_reply(1);
        exchanges.advance(late);
        assert!(!exchanges.is_cut_off());
    }
}
