//! Compares what Redis holds at the end with the ledgers.

use std::{
    collections::{BTreeMap, HashMap},
    time::{Duration, Instant},
};

use jobcell_queue::{BatchId, Cause, Client, Job, Queue, State, Tenant};
use jobcell_test_support::{DEADLINE, HttpMock, Request};
use serde_json::json;

use crate::{
    daemons::LEASE,
    faults::Fault,
    load::{PAUSE_MS, Sent, always_fails},
};

#[derive(Debug, Default)]
pub(crate) struct Report {
    title: String,
    injected: BTreeMap<Fault, u32>,
    slowest_resumption: Duration,
    counts: BTreeMap<&'static str, u64>,
    taken_back: usize,
    pub(crate) violations: Vec<String>,
}

/// Of what Redis has confirmed.
pub(crate) enum Loses {
    Nothing,
    /// It must, or the same run with durability would prove nothing.
    Something,
    /// That depends on which write meets the fault.
    Perhaps,
}

impl Report {
    pub(crate) fn new(title: &str) -> Self {
        Self { title: title.into(), ..Self::default() }
    }

    pub(crate) fn note(&mut self, fault: Fault, resumption: Duration) {
        *self.injected.entry(fault).or_default() += 1;
        self.slowest_resumption = self.slowest_resumption.max(resumption);
    }

    pub(crate) fn count(&mut self, what: &'static str, more: u64) {
        *self.counts.entry(what).or_default() += more;
    }

    /// It prints a line of JSON first, which `scripts/faults` adds up.
    pub(crate) fn assert_sound(self, loses: Loses) {
        let Self { title, injected, counts, slowest_resumption, violations, .. } = self;
        let faults = BTreeMap::from_iter(injected.iter().map(|(fault, count)| (format!("{fault:?}"), count)));
        let seconds = slowest_resumption.as_secs_f64();
        println!(
            "RESULT {}",
            json!({"set_up": title, "faults": faults, "counts": counts, "slowest": seconds})
        );
        assert_eq!(violations, [""; 0]);
        let lost: u64 =
            counts.iter().filter(|(what, _)| what.ends_with(" lost")).map(|(_, count)| count).sum();
        match loses {
            Loses::Nothing => assert_eq!(lost, 0, "some were lost"),
            Loses::Something => assert_ne!(lost, 0, "none was lost"),
            Loses::Perhaps => {}
        }
    }

    pub(crate) fn expect(&mut self, what: &str, found: u64, expected: u64) {
        self.violations.extend((found != expected).then(|| format!("{what}: {found}, not {expected}")));
    }
}

/// Until it has only runs that wait for a signal, or the deadline has passed.
pub(crate) async fn wait_until_drained(queue: &Queue) {
    let began = Instant::now();
    while queue.counts().await.is_ok_and(|it| it.pending() > it.blocked) && began.elapsed() < DEADLINE {
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}

/// The number in a job's payload, in its result, or in its request: the digits after the last slash.
fn number_in(text: &str) -> Option<u64> {
    text.rsplit('/').next()?.split(|letter: char| !letter.is_ascii_digit()).next()?.parse().ok()
}

pub(crate) async fn audit(
    client: &Client,
    batches: &[(&str, BatchId)],
    sent: &[Sent],
    plain_jobs: u64,
    ledger: &HttpMock,
    report: &mut Report,
) {
    for (name, batch) in batches {
        let tenant = client.tenant(name).unwrap();
        tenant.seal_batch(batch).await.unwrap();
        if !drains(&tenant, batch).await {
            report.violations.push(format!("the jobs of {name} do not end"));
        }
        audit_tenant(&tenant, batch, sent.iter().filter(|job| job.tenant == *name), report).await;
    }
    let plain = client.tenant(batches[0].0).unwrap().queue("plain").unwrap().counts().await.unwrap();
    report.expect("successes of plain", plain.done, plain_jobs);
    if report.injected.contains_key(&Fault::FreezeDaemon) && report.taken_back == 0 {
        report.violations.push("no freeze has caught a job, so none has proved anything".into());
    }
    for queue in client.queues().await.unwrap() {
        report.violations.extend(queue.check().await.unwrap());
    }

    let mut runs = HashMap::<_, usize>::new();
    for path in ledger.requests().iter().map(Request::path) {
        *runs.entry(number_in(path).unwrap()).or_default() += 1;
        // The guest timed its pause itself. If that outlasted the lease, its daemon was frozen, and it must not go on.
        let paused = Duration::from_millis(path.rsplit('=').next().unwrap().parse().unwrap());
        if paused > LEASE + Duration::from_millis(PAUSE_MS) {
            report.violations.push(format!("a request was sent after the lease had ended: {path}"));
        }
    }
    let planned = |number: u64| if number.is_multiple_of(5) && !always_fails(number) { 2 } else { 1 };
    report.count(
        "jobs run twice",
        runs.into_iter().filter(|&(number, runs)| runs > planned(number)).count() as u64,
    );
}

async fn drains(tenant: &Tenant, batch: &BatchId) -> bool {
    let began = Instant::now();
    while began.elapsed() < DEADLINE {
        let count = async |job_type| tenant.queue(job_type).unwrap().counts().await.unwrap();
        let is_over =
            tenant.batch(batch).await.unwrap().finished_at.is_some() && count("report").await.done > 0;
        if is_over
            && count("work").await.pending() + count("child").await.pending() + count("plain").await.pending()
                == 0
        {
            return true;
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    false
}

async fn audit_tenant(
    tenant: &Tenant,
    batch: &BatchId,
    sent: impl Iterator<Item = &Sent>,
    report: &mut Report,
) {
    let mut endings = HashMap::<Option<u64>, Vec<State>>::new();
    for state in [State::Done, State::Abandoned] {
        for job in all(&tenant.queue("work").unwrap(), state).await {
            report.taken_back += job.failures.iter().filter(|it| it.cause == Cause::LeaseExpired).count();
            let text = job.result.or(job.payload).unwrap_or_default();
            endings.entry(number_in(&String::from_utf8_lossy(&text))).or_default().push(state);
        }
    }
    let count = async |key: &str| {
        tenant.state(key).await.unwrap().map_or(0, |digits| str::from_utf8(&digits).unwrap().parse().unwrap())
    };
    let (mut done, mut abandoned) = (0, 0);
    for &Sent { number, is_accepted, .. } in sent {
        let expected = if always_fails(number) { State::Abandoned } else { State::Done };
        let states = endings.remove(&Some(number)).unwrap_or_default();
        match states[..] {
            [] if is_accepted => {
                println!("job {number} is lost");
                report.count("jobs lost", 1);
            }
            [] => {}
            [state] if state == expected => {}
            _ => report.violations.push(format!("job {number} has ended as {states:?}")),
        }
        let is_done = u64::from(states.contains(&State::Done));
        report.expect(&format!("the count of job {number}"), count(&number.to_string()).await, is_done);
        (done, abandoned) = (done + is_done, abandoned + u64::from(states.contains(&State::Abandoned)));
        report.count(if is_accepted { "jobs" } else { "jobs unconfirmed" }, 1);
    }
    report.expect("jobs that nobody sent", endings.len() as u64, 0);
    report.expect("the count of all jobs", count("all").await, done);
    for (job_type, expected) in [("work", done), ("child", done), ("report", 1)] {
        let counts = tenant.queue(job_type).unwrap().counts().await.unwrap();
        report.expect(&format!("successes of {job_type}"), counts.done + counts.pending(), expected);
    }
    let batch = tenant.batch(batch).await.unwrap();
    report.expect("the batch's successes", batch.succeeded, done);
    report.expect("the batch's failures", batch.failed, abandoned);
    report.expect("the batch's jobs", batch.total, done + abandoned);
}

async fn all(queue: &Queue, state: State) -> Vec<Job> {
    let (mut jobs, mut cursor) = (Vec::new(), None);
    loop {
        let page = queue.jobs(state, cursor.as_deref(), 500).await.unwrap();
        jobs.extend(page.jobs);
        cursor = page.next;
        if cursor.is_none() {
            return jobs;
        }
    }
}
