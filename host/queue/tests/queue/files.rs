//! Redis keeps a file for exactly as long as a job or a result has it.

use std::{collections::BTreeSet, time::Duration};

use jobcell_queue::{
    ClaimRequest, Effects, Error, FollowUp, NewJob, Partition, Selection, Settlement, State, Tenant,
    details::{FileId, JobFile},
};
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use crate::fixture::{DAY, Fixture, MINUTE, PARTITION, key, trap, upload};

const STATES: [State; 7] = [
    State::Ready,
    State::Delayed,
    State::Waiting,
    State::Claimed,
    State::Abandoned,
    State::Done,
    State::Cancelled,
];

/// Does all the housekeeping that is due, and returns the files whose objects may be deleted.
async fn collect(fixture: &Fixture, tenant: &Tenant) -> Vec<FileId> {
    let mut deleted = Vec::new();
    loop {
        while fixture.queue.housekeep().await.unwrap().more {}
        let index = fixture.client.attention(Partition::of(tenant.name())).await.unwrap();
        let Some(unused) = index.unused_files.get(tenant.name()) else { return deleted };
        let ids = tenant.collect_files(unused).await.unwrap();
        if !ids.is_empty() {
            tenant.note_deleted(&ids).await.unwrap();
        }
        deleted.extend(ids);
    }
}

/// The files that users can ask for.
async fn in_use(fixture: &Fixture) -> Vec<JobFile> {
    let mut files = Vec::new();
    for hash in ["h-data", "h-results"] {
        for id in fixture.redis.query::<Vec<String>>(&["HKEYS", &key(hash)]) {
            let job = fixture.job(&format!("work.{id}").parse().unwrap()).await;
            files.extend(if job.payload.is_some() { job.files } else { job.output_files });
        }
    }
    files
}

async fn random_job(random: &mut StdRng, tenant: &Tenant, stored: &[JobFile]) -> NewJob {
    let mut files = Vec::from_iter(stored.choose(random).filter(|_| random.random()).cloned());
    for _ in 0..random.random_range(0..3) {
        files.push(upload(tenant, Duration::ZERO).await);
    }
    let job = NewJob::new("").files(files);
    match random.random_range(0..8) {
        0 => job.dedup("key"),
        1 => job.debounce("bounce", None).delay(MINUTE),
        2 => job.order_key("order"),
        3 => job.expires_in(MINUTE),
        4 | 5 => job.follow_up(FollowUp::new("work".parse().unwrap())),
        _ => job,
    }
}

async fn random_settlement(random: &mut StdRng, tenant: &Tenant, stored: &[JobFile]) -> Settlement {
    let mut effects = Effects::default();
    match random.random_range(0..8) {
        0 => return Settlement::Acknowledge("".into()),
        1 => return Settlement::Abandon(trap()),
        2 => return Settlement::Release(trap(), MINUTE),
        3 => effects.reads.push(("stale".into(), Some("value".into()))),
        _ => {}
    }
    effects.output_files.push(upload(tenant, Duration::ZERO).await);
    let child = random_job(random, tenant, &[stored, &effects.output_files].concat()).await;
    effects.children.push(("work".parse().unwrap(), child));
    Settlement::Commit { result: "".into(), effects: effects.into(), retry_delay: None }
}

async fn take_random_step(random: &mut StdRng, fixture: &mut Fixture, tenant: &Tenant) {
    let stored = in_use(fixture).await;
    let mut selection = Selection::default();
    selection.state = STATES.choose(random).copied();
    match random.random_range(0..40) {
        0..16 => _ = fixture.enqueue(random_job(random, tenant, &stored).await).await,
        16..30 => {
            let mut settled = Vec::new();
            for claim in fixture.queue.claim(&ClaimRequest::new(3, MINUTE), &fixture.policy).await.unwrap() {
                settled.push(claim.settle(random_settlement(random, tenant, &stored).await));
            }
            // The last is left for its lease to end.
            settled.truncate(2);
            fixture.queue.settle(&settled, &fixture.policy).await.unwrap();
        }
        30 | 31 => _ = fixture.queue.retry_all().await.unwrap(),
        // Not every state can be chosen for these.
        32 | 33 => _ = fixture.queue.cancel_selected(&selection).await,
        34 => _ = fixture.queue.purge_selected(&selection).await,
        35 | 36 => fixture.housekeep_after(*[2 * MINUTE, 8 * DAY].choose(random).unwrap()).await,
        37 => _ = fixture.queue.delete().await.unwrap(),
        _ => fixture.policy.keep_results = random.random_range(0..4),
    }
}

#[tokio::test]
async fn whatever_happens_to_jobs_the_files_kept_are_those_in_use() {
    for seed in 0..4 {
        let (mut fixture, mut random) = (Fixture::new().await, StdRng::seed_from_u64(seed));
        let tenant = fixture.client.tenant("default").unwrap();
        let mut deleted = BTreeSet::new();
        for step in 0..250 {
            take_random_step(&mut random, &mut fixture, &tenant).await;
            fixture.redis.release_files_of_done_jobs();
            deleted.extend(collect(&fixture, &tenant).await);
            let used = BTreeSet::from_iter(in_use(&fixture).await.into_iter().map(|file| file.id));
            let fields: Vec<String> = fixture.redis.query(&["HKEYS", &format!("{PARTITION}default:h-files")]);
            let kept = BTreeSet::from_iter(fields.iter().filter_map(|field| field.parse().ok()));
            assert!(
                kept == used && used.is_disjoint(&deleted),
                "seed {seed}, step {step}: {kept:?} {used:?}"
            );
            assert_eq!(tenant.totals().await.unwrap().file_bytes, 5000 * used.len() as u64);
            fixture.assert_sound().await;
        }
        // The second time is for the follow-ups that were still on their way.
        fixture.queue.delete().await.unwrap();
        fixture.housekeep_after(MINUTE).await;
        fixture.queue.delete().await.unwrap();
        collect(&fixture, &tenant).await;
        assert_eq!((fixture.redis.keys("*-files"), tenant.totals().await.unwrap().stored_bytes), (vec![], 0));
        assert!(deleted.len() > 100, "{}", deleted.len());
    }
}

#[tokio::test]
async fn nothing_can_refer_to_a_file_once_its_object_may_be_deleted() {
    let fixture = Fixture::new().await;
    let tenant = fixture.client.tenant("default").unwrap();
    let file = upload(&tenant, Duration::ZERO).await;
    assert_eq!(collect(&fixture, &tenant).await, std::slice::from_ref(&file.id));

    let refused = fixture.queue.enqueue(NewJob::new("").files(vec![file.clone()])).await;
    assert!(matches!(refused, Err(Error::UnknownFile(_))), "{refused:?}");
    let id = fixture.enqueue(NewJob::new("")).await;
    let mut effects = Effects::default();
    effects.output_files.push(file);
    fixture.work(Settlement::Commit { result: "".into(), effects: effects.into(), retry_delay: None }).await;
    let job = fixture.job(&id).await;
    assert!(
        job.state == State::Abandoned && job.failures[0].message.contains("files was removed"),
        "{job:?}"
    );
}
