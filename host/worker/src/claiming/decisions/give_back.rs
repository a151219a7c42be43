//! Which claimed jobs to give back, because another daemon may start them sooner.

use std::time::Duration;

use super::pace::turns_of_others;

const MAX_WAIT: Duration = Duration::from_millis(20);

/// How long a job may wait to start. Waiting for the other queues' turns is no sign of slow work.
pub(crate) fn max_wait(queues_with_jobs: usize) -> Duration {
    MAX_WAIT + turns_of_others(queues_with_jobs)
}

/// Jobs that are on their way here would end up ahead of those given back now. Under a rate, each would count twice.
pub(crate) fn is_allowed(has_exchange_under_way: bool, has_rate: bool) -> bool {
    !has_exchange_under_way && !has_rate
}

/// How many of the jobs that have waited too long stay: enough to fill the queue's share of the cores.
/// `computing` includes the `unstarted`.
pub(crate) fn jobs_to_keep(unstarted: usize, computing: usize, cores: usize, has_slot: bool) -> usize {
    if has_slot { (cores + unstarted).saturating_sub(computing) } else { 0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_other_queue_adds_its_turns_to_the_wait() {
        assert_eq!([0, 1, 11].map(|queues| max_wait(queues).as_millis()), [20, 20, 80]);
    }

    #[test]
    fn nothing_is_given_back_during_an_exchange_or_under_a_rate() {
        assert!(is_allowed(false, false) && !is_allowed(true, false) && !is_allowed(false, true));
    }

    #[test]
    fn jobs_stay_only_for_a_free_core_and_a_free_slot() {
        assert_eq!(jobs_to_keep(50, 51, 4, true), 3);
        assert_eq!(jobs_to_keep(50, 58, 4, true), 0);
        assert_eq!(jobs_to_keep(50, 51, 4, false), 0);
    }
}
