//! The shortcuts for many plain jobs, and for large ones, end as the long way would.

use jobcell_queue::{Claim, ClaimRequest, NewJob, Priority, Settled, Settlement, State};

use crate::fixture::{DAY, Fixture, MINUTE, key, local};

fn done(claims: &[Claim], positions: impl IntoIterator<Item = usize>) -> Vec<Settled> {
    let done = |position: usize| claims[position].clone().settle(Settlement::Acknowledge("result".into()));
    positions.into_iter().map(done).collect()
}

async fn with_jobs(count: usize) -> Fixture {
    let mut it = Fixture::new().await;
    it.policy.keep_results = 0;
    it.queue.enqueue_many((0..count).map(|_| NewJob::new("plain"))).await.unwrap();
    it
}

#[tokio::test]
async fn successes_leave_a_lease_in_any_order_and_only_once() {
    let it = with_jobs(10).await;
    let claims = it.claim(10).await;
    let held = || it.redis.query::<Vec<String>>(&["HVALS", &key("h-leases")]);
    let lines =
        |positions: &[usize]| Vec::from_iter(positions.iter().map(|&at| local(&claims[at].id))).join("\n");

    assert_eq!(it.queue.settle(&done(&claims, [9, 4, 0, 5]), &it.policy).await.unwrap(), []);
    assert_eq!(held(), [lines(&[1, 2, 3, 6, 7, 8])]);
    assert_eq!(it.queue.settle(&done(&claims, [3, 4, 7]), &it.policy).await.unwrap(), [claims[4].id.clone()]);
    assert_eq!(it.queue.settle(&done(&claims, [2, 2]), &it.policy).await.unwrap(), [claims[2].id.clone()]);
    assert_eq!(held(), [lines(&[1, 6, 8])]);
    it.assert_sound().await;

    assert_eq!(it.queue.settle(&done(&claims, [8, 1, 6]), &it.policy).await.unwrap(), []);
    assert_eq!((held().len(), it.queue.counts().await.unwrap().done), (0, 10));
    it.assert_sound().await;
}

#[tokio::test]
async fn results_keep_their_order_across_claims_of_one_millisecond() {
    let mut it = with_jobs(40).await;
    it.policy.keep_results = 40;
    let mut claims = Vec::new();
    for _ in 0..20 {
        claims.extend(it.claim(2).await);
    }
    let claimed_at = claims[0].claimed_at;
    claims.iter_mut().for_each(|claim| claim.claimed_at = claimed_at);

    it.queue.settle(&done(&claims, 0..40), &it.policy).await.unwrap();
    let listed = it.all(State::Done).await;
    assert!(listed.iter().rev().map(|job| &job.id).eq(claims.iter().map(|claim| &claim.id)));
}

#[tokio::test]
async fn an_id_that_is_part_of_another_is_not_taken_for_it() {
    let it = with_jobs(1).await;
    let mut claims = it.claim(1).await;
    let whole = local(&claims[0].id).to_owned();
    for part in [&whole[1..], &whole[..whole.len() - 1]] {
        claims[0].id = format!("work.{part}").parse().unwrap();
        assert_eq!(it.queue.settle(&done(&claims, [0]), &it.policy).await.unwrap(), [claims[0].id.clone()]);
    }
    it.assert_sound().await;
}

#[tokio::test]
async fn one_job_with_options_is_found_among_many_without() {
    let it = with_jobs(100).await;
    let later = it.enqueue(NewJob::new("later").delay(DAY).priority(Priority::High)).await;
    let awaited = it.enqueue(NewJob::new("awaited").awaited()).await;
    it.queue.enqueue_many((0..100).map(|_| NewJob::new("plain"))).await.unwrap();

    let claims = it.claim(500).await;
    assert_eq!(it.queue.settle(&done(&claims, 0..201), &it.policy).await.unwrap(), []);
    assert_eq!(it.job(&awaited).await.result.unwrap(), "result");
    assert_eq!(it.redis.query::<Vec<String>>(&["HKEYS", &key("h-meta")]), [local(&later)]);
    it.assert_sound().await;
}

#[tokio::test]
async fn large_payloads_come_whole_and_not_through_the_script() {
    let it = Fixture::new().await;
    let payloads = [(70_000, 1), (0, 0), (300_000, 255), (3, 10)].map(|(size, byte)| vec![byte; size]);
    for (payload, priority) in
        payloads.iter().zip([Priority::High, Priority::Normal, Priority::Normal, Priority::Low])
    {
        it.enqueue(NewJob::new(payload.clone()).priority(priority)).await;
    }
    let damaged = it.enqueue(NewJob::new("its data is lost")).await;
    it.redis.run(&["HDEL", &key("h-data"), local(&damaged)]);
    it.redis.run(&["CONFIG", "SET", "slowlog-log-slower-than", "0"]);
    // A new connection's greeting would be logged too.
    let mut connection = it.redis.connection();

    let request = ClaimRequest::new(10, MINUTE);
    let claims = it.queue.claim(&request, &it.policy).await.unwrap();
    let last_command =
        format!("{:?}", redis::cmd("SLOWLOG").arg(("GET", 1)).query::<redis::Value>(&mut connection));
    assert!(last_command.contains("HMGET") && last_command.contains("h-data"), "{last_command}");
    for claims in [&claims, &it.queue.claim(&request, &it.policy).await.unwrap()] {
        assert!(claims.iter().map(|claim| &claim.payload[..]).eq(&payloads));
        assert!(claims.iter().all(|claim| claim.enqueued_at.is_some()));
    }
    assert_eq!(it.queue.settle(&done(&claims, 0..4), &it.policy).await.unwrap(), []);
    assert_eq!(it.all(State::Done).await.len(), 4);
}
