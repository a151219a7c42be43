//! Applies the same random operations to a real queue and to the model, and compares them after each.
//!
//! Time passes in whole days, and every duration has some hours over, so the real milliseconds that
//! the test takes decide nothing. `JOBCELL_TEST_SEEDS=1000` runs more seeds.

use std::{collections::BTreeSet, time::Duration};

use bytes::Bytes;
use jobcell_queue::{
    BatchId, Claim, ClaimRequest, Client, ClientOptions, FollowUp, JobId, NewJob, Priority, Queue, Root,
    Settlement, State,
};
use jobcell_test_support::Redis;
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use crate::{
    fixture::{DAY, Fixture, PARTITION, key, trap},
    model::{Model, Request},
};

const STEPS: usize = 300;
const WORKERS: usize = 3;

/// Keeps claims after it has lost or settled them, as a frozen or resending worker would.
struct Worker {
    queue: Queue,
    claims: Vec<Claim>,
    last_request: Option<(ClaimRequest, usize, Duration)>,
}

struct Run {
    fixture: Fixture,
    model: Model,
    workers: Vec<Worker>,
    random: StdRng,
    durations_made: u32,
    ids: Vec<JobId>,
    batch: BatchId,
    /// A third of the runs keep to the plain path.
    uses_flow: bool,
    seen: BTreeSet<String>,
}

#[tokio::test]
async fn the_queue_agrees_with_its_model() {
    let seeds = std::env::var("JOBCELL_TEST_SEEDS").map_or(12, |seeds| seeds.parse().unwrap());
    let mut seen = BTreeSet::new();
    for seed in 0..seeds {
        let mut run = Run::new(seed).await;
        for step in 0..STEPS {
            println!("seed {seed}, step {step}");
            run.step().await;
            run.compare().await;
        }
        seen.append(&mut run.seen);
    }
    // A run that never got anywhere interesting would agree with anything.
    let expected = "abandoned cancelled claimed delayed done duplicate expired lost marked old-root pruned ready recovered superseded too-late-to-retry waiting worn-out";
    assert_eq!(Vec::from_iter(seen).join(" "), expected);
}

impl Run {
    async fn new(seed: u64) -> Self {
        let mut options = ClientOptions::default();
        options.idempotency_window = DAY * 3 / 2;
        let mut fixture = Fixture::on(Redis::start(), options.clone()).await;
        fixture.policy.max_attempts = [1, 4][seed as usize % 2];
        fixture.policy.keep_results = [0, 3, 1000][seed as usize % 3];
        (fixture.policy.keep_results_for, fixture.policy.keep_abandoned_for) = (DAY * 5 / 2, DAY * 7 / 2);

        fixture.policy.concurrency = (seed % 5 == 4).then_some(5);
        let batch = fixture.client.tenant("default").unwrap().create_batch(None).await.unwrap().id;
        let mut workers = Vec::new();
        for _ in 0..WORKERS {
            let queue = Client::connect(&fixture.redis.url()).await.unwrap().queue("work").unwrap();
            workers.push(Worker { queue, claims: Vec::new(), last_request: None });
        }
        let model = Model::new(fixture.policy.clone(), options.idempotency_window);
        let random = StdRng::seed_from_u64(seed);
        Self {
            fixture,
            model,
            workers,
            random,
            durations_made: 0,
            ids: Vec::new(),
            batch,
            uses_flow: seed % 12 >= 4,
            seen: BTreeSet::new(),
        }
    }

    async fn step(&mut self) {
        let worker = self.random.random_range(0..WORKERS);
        match self.random.random_range(0..if self.uses_flow { 220 } else { 200 }) {
            0..35 => self.enqueue().await,
            35..125 => self.exchange(worker).await,
            125..135 => self.renew(worker).await,
            135..160 => {
                self.fixture.let_pass(DAY);
                self.model.now += DAY;
            }
            160..188 => self.housekeep().await,
            188..199 => self.retry().await,
            199 => assert_eq!(self.fixture.queue.delete().await.unwrap(), self.model.delete()),
            _ => self.cancel().await,
        }
    }

    /// No two are alike, so things fall due in one order only.
    fn duration(&mut self) -> Duration {
        self.durations_made += 1;
        DAY * self.random.random_range(0..2) + Duration::from_secs(3600 + u64::from(self.durations_made))
    }

    fn delay(&mut self) -> Duration {
        if self.random.random_bool(0.3) { self.duration() } else { Duration::ZERO }
    }

    fn bytes(&mut self) -> Bytes {
        (0..self.random.random_range(0..100)).map(|_| self.random.random::<u8>()).collect()
    }

    fn maybe_key(&mut self) -> Option<u8> {
        self.random.random_bool(0.3).then(|| self.random.random_range(0..3))
    }

    fn note(&mut self, event: &str, happened: bool) {
        self.seen.extend(happened.then(|| event.to_owned()));
    }

    fn request(&mut self) -> Request {
        let plain = Request {
            payload: self.bytes(),
            delay: self.delay(),
            dedup: self.maybe_key(),
            idempotency_key: self.maybe_key(),
            root: self.maybe_key().map(|signature| (signature, self.random.random_range(0..5))),
            is_leaf: self.random.random(),
            ..Request::default()
        };
        if !self.uses_flow {
            return plain;
        }
        let debounces = self.random.random_bool(0.3);
        let expires_in = match self.random.random_range(0..10) {
            0 => Some(Duration::ZERO),
            1..4 => Some(self.duration()),
            _ => None,
        };
        Request {
            priority: *[Priority::High, Priority::Normal, Priority::Low].choose(&mut self.random).unwrap(),
            order_key: self.maybe_key(),
            is_tied: self.random.random_bool(0.3),
            expires_in,
            debounces,
            delay: if debounces { self.duration() } else { plain.delay },
            ..plain
        }
    }

    /// Until a claim has told the queue its policy, it keeps results by the default one.
    fn has_policy(&self) -> bool {
        self.fixture.redis.query(&["HEXISTS", &key("h-state"), "keep_results"])
    }

    async fn cancel(&mut self) {
        let stored: Vec<_> = self
            .model
            .jobs
            .iter()
            .filter(|(_, job)| job.state != State::Done)
            .map(|(id, _)| id.clone())
            .collect();
        let has_policy = self.has_policy();
        if let Some(id) = stored.choose(&mut self.random).filter(|_| has_policy) {
            assert_eq!(self.fixture.queue.cancel(id).await.unwrap(), self.model.cancel(id));
            self.note("marked", self.model.jobs.get(id).is_some_and(|job| job.is_marked));
        }
    }

    async fn enqueue(&mut self) {
        let most = if self.random.random_bool(0.05) { 40 } else { 4 };
        let requests: Vec<_> = (0..self.random.random_range(1..=most)).map(|_| self.request()).collect();
        let jobs = requests.iter().map(|request| new_job(request, &self.batch));
        let enqueued = self.fixture.queue.enqueue_many(jobs).await.unwrap();
        for (request, enqueued) in requests.iter().zip(enqueued) {
            assert_eq!(
                enqueued.duplicate.then_some(&enqueued.id),
                self.model.enqueue(request, &enqueued.id).as_ref()
            );
            self.note("duplicate", enqueued.duplicate);
            self.ids.push(enqueued.id);
        }
    }

    fn settlement(&mut self) -> Settlement {
        match self.random.random_range(0..10) {
            0..3 => Settlement::Acknowledge(self.bytes()),
            3 => Settlement::Supersede,
            4..7 => Settlement::Release(trap(), self.delay()),
            7 => Settlement::Abandon(trap()),
            8 => Settlement::Snooze(self.delay()),
            _ => Settlement::GiveBack,
        }
    }

    async fn exchange(&mut self, worker: usize) {
        let (mut settled, mut expected) = (Vec::new(), Vec::new());
        for claim in std::mem::take(&mut self.workers[worker].claims) {
            let settles = self.random.random_bool(0.5);
            if settles {
                // Otherwise few jobs would still be abandoned when their deadline comes.
                let has_deadline = self.model.jobs.get(&claim.id).is_some_and(|job| job.deadline.is_some());
                let abandons = has_deadline && self.random.random_bool(0.5);
                let settlement = if abandons { Settlement::Abandon(trap()) } else { self.settlement() };
                expected.push((claim.id.clone(), claim.token, settlement.clone()));
                settled.push(claim.clone().settle(settlement));
            }
            if !settles || self.random.random_bool(0.1) {
                self.workers[worker].claims.push(claim);
            }
        }
        let resent = self.workers[worker].last_request.take().filter(|_| self.random.random_bool(0.15));
        let (request, count, lease) = resent.unwrap_or_else(|| {
            let (count, lease) = (*[0, 1, 2, 3, 30].choose(&mut self.random).unwrap(), self.duration());
            (ClaimRequest::new(count, lease), count, lease)
        });

        let exchanged =
            self.workers[worker].queue.exchange(&settled, &request, &self.fixture.policy).await.unwrap();
        assert_eq!(exchanged.lost, self.model.settle(&expected));
        let claimed: Vec<_> =
            exchanged.claims.iter().map(|claim| (claim.id.clone(), claim.superseded)).collect();
        assert_eq!(claimed, self.model.claim(request.token(), count, lease));
        let room = self
            .model
            .policy
            .concurrency
            .map_or(u64::MAX, |limit| u64::from(limit) - self.model.count(State::Claimed));
        assert_eq!(exchanged.ready, self.model.count(State::Ready).min(room));
        for claim in &exchanged.claims {
            let job = &self.model.jobs[&claim.id];
            assert_eq!((claim.attempt, &claim.payload), (job.attempts, &job.bytes));
        }
        self.note("lost", !exchanged.lost.is_empty());
        self.note("old-root", claimed.iter().any(|(_, superseded)| *superseded));
        // A claim that is sent again replaces the worker's earlier copy, whose attempt may be out of date.
        self.workers[worker].claims.retain(|claim| claim.token != request.token());
        self.workers[worker].claims.extend(exchanged.claims);
        self.workers[worker].last_request = Some((request, count, lease));
    }

    async fn renew(&mut self, worker: usize) {
        let lease = self.duration();
        let Worker { queue, claims, last_request } = &mut self.workers[worker];
        if let Some(token) = claims.choose(&mut self.random).map(|claim| claim.token) {
            assert_eq!(
                queue.renew(&[token], lease).await.unwrap().is_empty(),
                self.model.renew(token, lease)
            );
            *last_request = None;
        }
    }

    async fn housekeep(&mut self) {
        if !self.has_policy() && self.model.jobs.keys().any(|id| self.model.is_late(id)) {
            return;
        }
        let step = self.fixture.queue.housekeep().await.unwrap();
        assert!(!step.more);
        self.model.housekeep();
        self.note("recovered", step.recovered > 0);
        self.note("worn-out", step.abandoned > 0);
        self.note("pruned", step.pruned > 0);
    }

    async fn retry(&mut self) {
        let queue = &self.fixture.queue;
        let abandoned = queue.jobs(State::Abandoned, None, 500).await.unwrap().jobs;
        if self.random.random_bool(0.3) {
            let expected = abandoned.iter().filter(|job| self.model.retry(&job.id)).count();
            assert_eq!(queue.retry_all().await.unwrap(), expected as u64);
            self.seen.extend((expected < abandoned.len()).then(|| "too-late-to-retry".to_owned()));
        } else {
            let oldest = abandoned.iter().map(|job| &job.id).min();
            let is_too_late = oldest.is_some_and(|id| self.model.is_late(id));
            self.seen.extend(is_too_late.then(|| "too-late-to-retry".to_owned()));
            for id in [oldest, self.ids.choose(&mut self.random)].into_iter().flatten() {
                assert_eq!(queue.retry(id).await.unwrap(), self.model.retry(id));
            }
        }
    }

    async fn compare(&mut self) {
        self.fixture.assert_sound().await;
        let (queue, model) = (&self.fixture.queue, &self.model);
        let counts = queue.counts().await.unwrap();
        use State::*;
        let states = [Ready, Delayed, Waiting, Claimed, Abandoned, Done, Superseded, Cancelled, Expired];
        let stored = [counts.ready, counts.delayed, counts.waiting, counts.claimed, counts.abandoned];
        assert_eq!((&stored[..], counts.done), (&states.map(|state| model.count(state))[..5], model.done));
        let batch = self.fixture.client.tenant("default").unwrap().batch(&self.batch).await.unwrap();
        let follow_ups = self.fixture.client.queue("next").unwrap().counts().await.unwrap().waiting;
        assert_eq!(
            ([batch.total, batch.succeeded, batch.failed], follow_ups),
            (model.batch, model.followed_up.len() as u64)
        );

        for state in states {
            let jobs = self.fixture.all(state).await;
            assert_eq!(
                jobs.len(),
                model.jobs.values().filter(|job| job.state == state && !job.is_marked).count(),
                "{state}"
            );
            for job in &jobs {
                let expected = &model.jobs[&job.id];
                let bytes = job.payload.clone().or(job.result.clone()).unwrap_or_default();
                assert_eq!(
                    (job.state, job.attempts, job.failures.len(), &bytes),
                    (expected.state, expected.attempts, expected.failures.min(10), &expected.bytes)
                );
                self.seen.insert(state.to_string());
            }
            if state == State::Ready {
                assert_eq!(Vec::from_iter(jobs.iter().map(|job| &job.id)), Vec::from_iter(&model.in_line()));
            }
        }
        let bytes_in =
            |key: String| self.fixture.redis.query::<Vec<Bytes>>(&["HVALS", &key]).concat().len() as u64;
        let totals = self.fixture.client.tenant("default").unwrap().totals().await.unwrap();
        let of_queue: u64 =
            ["h-data", "h-results", "h-failures", "h-memos"].map(key).map(bytes_in).iter().sum();
        let members = self.fixture.redis.query::<Vec<Bytes>>(&[
            "ZRANGE",
            &format!("{PARTITION}default:z-members"),
            "0",
            "-1",
        ]);
        let stored_bytes =
            of_queue + members.concat().len() as u64 + bytes_in(format!("{PARTITION}default:h-outbox"));
        assert_eq!((totals.queued, totals.stored_bytes), (counts.pending(), stored_bytes));
        if stored == [0; 5] {
            let of_jobs = "l-unclaimed z-delayed z-claimed z-abandoned h-idBySha1 h-sha1ById h-attempts h-data h-meta h-order s-cancelled";
            let keys = self.fixture.redis.keys("*");
            assert!(of_jobs.split(' ').all(|name| !keys.contains(&key(name))), "{keys:?}");
        }
    }
}

fn new_job(request: &Request, batch: &BatchId) -> NewJob {
    let mut job = NewJob::new(request.payload.clone()).delay(request.delay).priority(request.priority);
    job = request.order_key.into_iter().fold(job, |job, key| job.order_key(key.to_string()));
    if let Some(time) = request.expires_in {
        job = job.expires_in(time);
    }
    if request.is_tied {
        job = job.batch(batch.clone()).follow_up(FollowUp::new("next".parse().unwrap()));
    }
    if let Some(key) = request.dedup {
        job = if request.debounces {
            job.debounce(key.to_string(), Some(1000 * DAY))
        } else {
            job.dedup(key.to_string())
        };
    }
    if let Some(key) = request.idempotency_key {
        job = job.idempotency_key(key.to_string());
    }
    if let Some((signature, time)) = request.root {
        let root =
            Root::new(signature.to_string()).at(jiff::Timestamp::from_second(1_700_000_000 + time).unwrap());
        job = job.root(if request.is_leaf { root.leaf() } else { root });
    }
    job
}
