//! What a queue should do, with no Redis and no thought for speed. Times are since the test began.

use std::{
    collections::{BTreeMap, HashMap, VecDeque},
    time::Duration,
};

use bytes::Bytes;
use jobcell_queue::{JobId, LeaseToken, Policy, Priority, Settlement, State};

#[derive(Debug, Clone, Default)]
pub(crate) struct Request {
    pub(crate) payload: Bytes,
    pub(crate) delay: Duration,
    pub(crate) dedup: Option<u8>,
    pub(crate) idempotency_key: Option<u8>,
    /// Signature and time.
    pub(crate) root: Option<(u8, i64)>,
    pub(crate) is_leaf: bool,
    pub(crate) priority: Priority,
    pub(crate) order_key: Option<u8>,
    /// Makes `dedup` a debounce.
    pub(crate) debounces: bool,
    /// Zero is a deadline that has passed.
    pub(crate) expires_in: Option<Duration>,
    /// It is in the batch, and has a follow-up.
    pub(crate) is_tied: bool,
}

#[derive(Debug)]
pub(crate) struct ModelJob {
    pub(crate) state: State,
    /// When it is due, or when it was abandoned or ended.
    time: Duration,
    pub(crate) attempts: u32,
    pub(crate) failures: usize,
    /// Its payload or, once it has ended, its result.
    pub(crate) bytes: Bytes,
    dedup: Option<u8>,
    root: Option<(u8, i64)>,
    priority: Priority,
    order_key: Option<u8>,
    pub(crate) deadline: Option<Duration>,
    /// The de-duplication key that its claim has freed.
    freed_dedup: Option<u8>,
    is_tied: bool,
    /// It is claimed, and has been cancelled.
    pub(crate) is_marked: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Model {
    pub(crate) policy: Policy,
    pub(crate) idempotency_window: Duration,
    pub(crate) now: Duration,
    pub(crate) jobs: BTreeMap<JobId, ModelJob>,
    /// Of every priority.
    ready: VecDeque<JobId>,
    /// For each order key, its holder and then those that wait.
    lines: HashMap<u8, VecDeque<JobId>>,
    /// The batch's total, and those of its jobs that have succeeded and failed.
    pub(crate) batch: [u64; 3],
    /// The jobs whose follow-ups have been posted. A retry brings them back into the batch, and posts none again.
    pub(crate) followed_up: std::collections::BTreeSet<JobId>,
    pub(crate) done: u64,
    leases: HashMap<LeaseToken, (Duration, Vec<JobId>)>,
    results: VecDeque<JobId>,
    idempotency: HashMap<u8, (Duration, JobId)>,
    roots: HashMap<u8, i64>,
}

impl Model {
    pub(crate) fn new(policy: Policy, idempotency_window: Duration) -> Self {
        Self { policy, idempotency_window, ..Self::default() }
    }

    /// Returns the job that stands for a duplicate. Otherwise the job is added as `id`.
    pub(crate) fn enqueue(&mut self, request: &Request, id: &JobId) -> Option<JobId> {
        let earlier = request.idempotency_key.and_then(|key| self.idempotency.get(&key));
        if let Some((_, earlier)) = earlier.filter(|(until, _)| *until > self.now) {
            return Some(earlier.clone());
        }
        if let Some((signature, time)) = request.root.filter(|_| !request.is_leaf) {
            self.roots.entry(signature).and_modify(|newest| *newest = time.max(*newest)).or_insert(time);
        }

        let deadline = request.expires_in.map(|time| self.now + time);
        let twin = self.jobs.iter_mut().find(|(_, job)| job.dedup.is_some() && job.dedup == request.dedup);
        let twin = twin.map(|(twin_id, twin)| {
            twin.root =
                twin.root.zip(request.root).filter(|(one, other)| one.0 == other.0).map(|(a, b)| a.max(b));
            twin.deadline = twin.deadline.zip(deadline).map(|(one, other)| one.max(other));
            if request.debounces {
                twin.bytes = request.payload.clone();
                twin.time = self.now + request.delay;
            }
            twin_id.clone()
        });
        if twin.is_none() {
            let Request { dedup, root, priority, order_key, is_tied, .. } = *request;
            let bytes = request.payload.clone();
            let job = ModelJob {
                state: State::Ready,
                time: self.now,
                attempts: 0,
                failures: 0,
                bytes,
                dedup,
                root,
                priority,
                order_key,
                deadline,
                freed_dedup: None,
                is_tied,
                is_marked: false,
            };
            assert!(self.jobs.insert(id.clone(), job).is_none(), "an id was used twice");
            self.batch[0] += u64::from(is_tied);
            self.join(id, request.delay);
        }
        if let Some(key) = request.idempotency_key {
            self.idempotency
                .insert(key, (self.now + self.idempotency_window, twin.clone().unwrap_or(id.clone())));
        }
        twin
    }

    /// Returns each job's id, and whether it is superseded.
    pub(crate) fn claim(&mut self, token: LeaseToken, count: usize, lease: Duration) -> Vec<(JobId, bool)> {
        let held = self.leases.remove(&token).map(|(_, ids)| ids);
        // Only the first reply to a claim has the keys that it freed.
        held.iter().flatten().for_each(|id| self.job(id).freed_dedup = None);
        let ids = held.unwrap_or_else(|| {
            let room = self
                .policy
                .concurrency
                .map_or(count, |limit| (u64::from(limit) - self.count(State::Claimed)) as usize);
            let next = self.in_line().into_iter().take(count.min(room));
            let (late, ids): (Vec<_>, Vec<_>) = next.partition(|id| self.is_late(id));
            self.ready.retain(|id| !ids.contains(id) && !late.contains(id));
            late.iter().for_each(|id| self.end(id, State::Expired, Bytes::new()));
            for id in &ids {
                let job = self.job(id);
                (job.state, job.freed_dedup) = (State::Claimed, job.dedup.take());
                job.attempts += 1;
            }
            ids
        });
        if !ids.is_empty() {
            self.leases.insert(token, (self.now + lease, ids.clone()));
        }
        let is_old = |(signature, time)| self.roots.get(&signature).is_some_and(|&newest| newest > time);
        ids.into_iter().map(|id| (id.clone(), self.jobs[&id].root.is_some_and(is_old))).collect()
    }

    /// Returns whether the lease is still held.
    pub(crate) fn renew(&mut self, token: LeaseToken, lease: Duration) -> bool {
        self.leases.get_mut(&token).map(|(until, _)| *until = self.now + lease).is_some()
    }

    /// Returns the jobs that were not settled.
    pub(crate) fn settle(&mut self, settlements: &[(JobId, LeaseToken, Settlement)]) -> Vec<JobId> {
        let (mut lost, mut given_back, mut ended, mut cancelled) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (id, token, settlement) in settlements {
            let Some((_, held)) = self.leases.get_mut(token).filter(|(_, held)| held.contains(id)) else {
                lost.push(id.clone());
                continue;
            };
            held.retain(|other| other != id);
            match settlement {
                _ if self.jobs[id].is_marked => cancelled.push((id, State::Cancelled, Bytes::new())),
                Settlement::Acknowledge(result) => ended.push((id, State::Done, result.clone())),
                Settlement::Supersede => ended.push((id, State::Superseded, Bytes::new())),
                Settlement::Release(_, delay) => {
                    self.job(id).failures += 1;
                    self.schedule(id, *delay);
                }
                Settlement::Abandon(_) => {
                    self.job(id).failures += 1;
                    self.abandon(id);
                }
                Settlement::Snooze(delay) => {
                    self.job(id).attempts -= 1;
                    self.schedule(id, *delay);
                }
                _ => {
                    self.job(id).attempts -= 1;
                    let key = self.jobs[id].freed_dedup;
                    self.job(id).dedup = key.filter(|_| self.jobs.values().all(|other| other.dedup != key));
                    given_back.push(id.clone());
                }
            }
        }
        self.leases.retain(|_, (_, held)| !held.is_empty());
        self.put_first(given_back);
        ended.into_iter().chain(cancelled).for_each(|(id, state, result)| self.end(id, state, result));
        lost
    }

    pub(crate) fn housekeep(&mut self) {
        for id in self.older_than(State::Delayed, Duration::ZERO) {
            self.schedule(&id, Duration::ZERO);
        }
        let mut expired: Vec<_> =
            self.leases.extract_if(|_, (until, _)| *until <= self.now).map(|(_, it)| it).collect();
        expired.sort();
        let (mut recovered, mut worn_out, mut cancelled) = (Vec::new(), Vec::new(), Vec::new());
        for id in expired.into_iter().flat_map(|(_, ids)| ids) {
            self.job(&id).failures += 1;
            match &self.jobs[&id] {
                job if job.is_marked => cancelled.push(id),
                job if job.attempts >= self.policy.max_attempts.max(3) => worn_out.push(id),
                _ => recovered.push(id),
            }
        }
        self.put_first(recovered);
        worn_out.iter().for_each(|id| self.abandon(id));
        cancelled.iter().for_each(|id| self.end(id, State::Cancelled, Bytes::new()));

        let may_expire = |(id, job): &(&JobId, &ModelJob)| {
            matches!(job.state, State::Ready | State::Waiting) && self.is_late(id)
        };
        let late: Vec<_> = self.jobs.iter().filter(may_expire).map(|(id, _)| id.clone()).collect();
        self.ready.retain(|id| !late.contains(id));
        for line in self.lines.values_mut() {
            let holder = line.front().cloned();
            line.retain(|id| !late.contains(id) || Some(id) == holder.as_ref());
        }
        late.iter().for_each(|id| self.end(id, State::Expired, Bytes::new()));

        let results = [State::Done, State::Superseded, State::Cancelled, State::Expired]
            .map(|state| self.older_than(state, self.policy.keep_results_for));
        for id in
            self.older_than(State::Abandoned, self.policy.keep_abandoned_for).iter().chain(&results.concat())
        {
            self.jobs.remove(id);
        }
        self.results.retain(|id| self.jobs.contains_key(id));
        self.idempotency.retain(|_, (until, _)| *until > self.now);
        if self.jobs.is_empty() && self.idempotency.is_empty() {
            self.done = 0;
        }
    }

    pub(crate) fn retry(&mut self, id: &JobId) -> bool {
        let is_abandoned = self.jobs.get(id).is_some_and(|job| job.state == State::Abandoned);
        let is_retried = is_abandoned && !self.is_late(id);
        if is_retried {
            self.job(id).attempts = 0;
            self.job(id).is_tied = self.followed_up.contains(id);
            self.batch[2] -= u64::from(self.jobs[id].is_tied);
            self.join(id, Duration::ZERO);
        }
        is_retried
    }

    pub(crate) fn is_late(&self, id: &JobId) -> bool {
        self.jobs[id].deadline.is_some_and(|deadline| deadline <= self.now)
    }

    pub(crate) fn cancel(&mut self, id: &JobId) -> bool {
        match self.jobs.get(id).map(|job| (job.state, job.is_marked)) {
            Some((State::Claimed, false)) => self.job(id).is_marked = true,
            Some((State::Ready | State::Delayed | State::Waiting | State::Abandoned, _)) => {
                self.ready.retain(|other| other != id);
                self.end(id, State::Cancelled, Bytes::new());
            }
            _ => return false,
        }
        true
    }

    /// The ready jobs, in the order that they will be claimed.
    pub(crate) fn in_line(&self) -> Vec<JobId> {
        let mut ids = Vec::from(self.ready.clone());
        ids.sort_by_key(|id| self.jobs[id].priority);
        ids
    }

    pub(crate) fn delete(&mut self) -> u64 {
        let deleted = self.jobs.len() - self.results.len();
        let batch = [self.batch[0], self.batch[1], self.batch[0] - self.batch[1]];
        let mut followed_up = std::mem::take(&mut self.followed_up);
        followed_up.extend(self.jobs.iter().filter(|(_, job)| job.is_tied).map(|(id, _)| id.clone()));
        *self = Self {
            now: self.now,
            batch,
            followed_up,
            ..Self::new(self.policy.clone(), self.idempotency_window)
        };
        deleted as u64
    }

    pub(crate) fn count(&self, state: State) -> u64 {
        self.jobs.values().filter(|job| job.state == state).count() as u64
    }

    fn job(&mut self, id: &JobId) -> &mut ModelJob {
        self.jobs.get_mut(id).unwrap()
    }

    fn set(&mut self, id: &JobId, state: State, time: Duration) {
        let job = self.job(id);
        (job.state, job.time) = (state, time);
    }

    fn schedule(&mut self, id: &JobId, delay: Duration) {
        self.set(id, if delay.is_zero() { State::Ready } else { State::Delayed }, self.now + delay);
        if delay.is_zero() {
            self.ready.push_back(id.clone());
        }
    }

    fn join(&mut self, id: &JobId, delay: Duration) {
        let line = self.jobs[id].order_key.map(|key| self.lines.entry(key).or_default());
        if line.is_some_and(|line| (line.push_back(id.clone()), line.len() > 1).1) {
            self.set(id, State::Waiting, self.now + delay);
        } else {
            self.schedule(id, delay);
        }
    }

    fn abandon(&mut self, id: &JobId) {
        self.set(id, State::Abandoned, self.now);
        self.let_go(id);
    }

    fn let_go(&mut self, id: &JobId) {
        if std::mem::take(&mut self.job(id).is_tied) {
            self.batch[if self.jobs[id].state == State::Done { 1 } else { 2 }] += 1;
            self.followed_up.insert(id.clone());
        }
        let Some(line) = self.jobs[id].order_key.and_then(|key| self.lines.get_mut(&key)) else { return };
        let held = line.front() == Some(id);
        line.retain(|other| other != id);
        if let Some(next) = line.front().cloned().filter(|_| held) {
            self.schedule(&next, self.jobs[&next].time.saturating_sub(self.now));
        }
    }

    fn put_first(&mut self, ids: Vec<JobId>) {
        for id in ids.into_iter().rev() {
            self.set(&id, State::Ready, self.now);
            self.ready.push_front(id);
        }
    }

    fn end(&mut self, id: &JobId, state: State, result: Bytes) {
        self.set(id, state, self.now);
        self.let_go(id);
        let job = self.job(id);
        (job.bytes, job.dedup, job.is_marked) = (result, None, false);
        self.done += u64::from(state == State::Done);
        self.results.push_back(id.clone());
        if self.results.len() > self.policy.keep_results as usize {
            self.jobs.remove(&self.results.pop_front().unwrap());
        }
    }

    fn older_than(&self, state: State, age: Duration) -> Vec<JobId> {
        // A delay ends early at the deadline.
        let time = |job: &ModelJob| {
            job.time.min(job.deadline.filter(|_| state == State::Delayed).unwrap_or(job.time))
        };
        let mut old: Vec<_> =
            self.jobs.iter().filter(|(_, job)| job.state == state && time(job) + age <= self.now).collect();
        old.sort_by_key(|(_, job)| time(job));
        old.into_iter().map(|(id, _)| id.clone()).collect()
    }
}
