//! Flow control, as far as it needs no daemon.

use std::time::Duration;

use jiff::Timestamp;
use jobcell_queue::{
    Cause, ClaimRequest, Error, Failure, FollowUp, Missed, NewJob, Overlap, Priority, Progress, Schedule,
    Selection, Settlement, State,
};
use serde_json::json;

use crate::fixture::{DAY, Fixture, MINUTE, PARTITION, key, local, trap};

fn next() -> FollowUp {
    FollowUp::new("next".parse().unwrap())
}

#[tokio::test]
async fn a_batch_of_100_000_behind_one_key_holds_up_no_other_job_and_is_followed_up_once() {
    let fixture = Fixture::new().await;
    let tenant = fixture.client.tenant("default").unwrap();
    let batch = tenant.create_batch(Some(next())).await.unwrap();
    let job = NewJob::new("").batch(batch.id.clone());
    fixture.queue.enqueue_many(std::iter::repeat_n(job.clone().order_key("busy"), 100_000)).await.unwrap();
    fixture.enqueue(job.clone().order_key("quiet")).await;
    tenant.seal_batch(&batch.id).await.unwrap();
    assert!(matches!(fixture.queue.enqueue(job).await, Err(Error::BatchSealed(_))));

    let settled: Vec<_> = fixture
        .claim(500)
        .await
        .into_iter()
        .map(|claim| claim.settle(Settlement::Acknowledge("".into())))
        .collect();
    assert_eq!((settled.len(), fixture.queue.settle(&settled, &fixture.policy).await.unwrap()), (2, vec![]));
    assert!(fixture.follow_ups().await.is_empty());
    assert_eq!(fixture.queue.cancel_selected(&Selection::default()).await.unwrap(), 99_999);
    let expected =
        json!({ "batch": batch.id, "total": 100_001, "succeeded": 2, "failed": 99_999, "data": null });
    assert_eq!(fixture.follow_ups().await, [expected]);
    assert!(fixture.client.queue("next").unwrap().job(&batch.follow_up.unwrap()).await.unwrap().is_some());
    fixture.assert_sound().await;
}

#[tokio::test]
async fn deleting_a_queue_tells_the_batches_of_all_its_jobs() {
    let fixture = Fixture::new().await;
    let tenant = fixture.client.tenant("default").unwrap();
    let batch = tenant.create_batch(None).await.unwrap().id;
    fixture
        .queue
        .enqueue_many(std::iter::repeat_n(NewJob::new("").batch(batch.clone()), 3000))
        .await
        .unwrap();
    assert_eq!(fixture.queue.delete().await.unwrap(), 3000);
    assert_eq!(tenant.batch(&batch).await.unwrap().failed, 3000);

    fixture.enqueue(NewJob::new("").priority(Priority::Low)).await;
    fixture.redis.run(&["HSET", &key("h-state"), "tied", "7"]);
    assert_eq!(fixture.queue.delete().await.unwrap(), 1, "a damaged count does not keep it for ever");
}

#[tokio::test]
async fn a_follow_up_gets_the_result_as_it_was_or_the_failure() {
    let fixture = Fixture::new().await;
    for (settlement, field, expected) in [
        (Settlement::Acknowledge("é\"\n/".into()), "result", json!("é\"\n/")),
        (Settlement::Acknowledge(vec![0xff].into()), "result_base64", json!("/w==")),
        (Settlement::Abandon(trap()), "failure", json!({ "cause": "trap", "message": "boom" })),
    ] {
        let id = fixture
            .enqueue(NewJob::new("").follow_up(next().data(r#"{"big": 9007199254740993, "none": []}"#)))
            .await;
        fixture.work(Settlement::Release(Failure::new(Cause::Error, "earlier"), Duration::ZERO)).await;
        fixture.work(settlement).await;
        let payload = fixture.follow_ups().await.remove(0);
        assert_eq!((&payload["job"], &payload[field]), (&json!(id), &expected));
        assert_eq!(payload["data"], json!({ "big": 9007199254740993u64, "none": [] }));
    }
    assert!(
        fixture.queue.enqueue(NewJob::new("").follow_up(next().data("1,\"state\":\"done\""))).await.is_err()
    );
}

#[tokio::test]
async fn debouncing_ends_at_the_longest_wait() {
    let fixture = Fixture::new().await;
    let job = |payload: &'static str, delay| NewJob::new(payload).delay(delay).debounce("k", Some(delay * 2));
    let id = fixture.enqueue(job("first", DAY)).await;
    let enqueued_at = fixture.job(&id).await.enqueued_at.unwrap();
    let long_ago = format!("{}first", (enqueued_at - 36 * 60 * MINUTE).as_millisecond());
    fixture.redis.run(&["HSET", &key("h-data"), local(&id), &long_ago]);

    assert_eq!(fixture.enqueue(job("second", DAY)).await, id);
    let debounced = fixture.job(&id).await;
    assert_eq!((debounced.payload, debounced.due_at), (Some("second".into()), Some(enqueued_at + DAY / 2)));
    assert!(fixture.queue.enqueue(NewJob::new("").delay(DAY).debounce("k", Some(MINUTE))).await.is_err());
}

#[tokio::test]
async fn a_rate_counts_the_claims_of_the_last_period_and_says_how_long_to_wait() {
    let mut fixture = Fixture::new().await;
    fixture.policy.rate = Some("5/1h".parse().unwrap());
    fixture.queue.enqueue_many(std::iter::repeat_n(NewJob::new(""), 20)).await.unwrap();
    let exchange = async |count| {
        fixture.queue.exchange(&[], &ClaimRequest::new(count, MINUTE), &fixture.policy).await.unwrap()
    };
    let first = exchange(3).await;
    assert_eq!((first.claims.len(), first.ready, first.held_back_for), (3, 2, None));
    let second = exchange(9).await;
    assert_eq!((second.claims.len(), second.ready), (2, 0));
    assert!((59 * MINUTE..=60 * MINUTE).contains(&second.held_back_for.unwrap()));

    let ago = |minutes| (Timestamp::now() - MINUTE * minutes).as_millisecond();
    fixture.redis.run(&["HSET", &key("h-state"), "claims", &format!("{}:3 {}:2", ago(61), ago(50))]);
    let third = exchange(9).await;
    assert!(third.claims.len() == 3 && third.held_back_for.unwrap() <= 10 * MINUTE);
    assert!(fixture.all(State::Ready).await.iter().all(|job| job.attempts == 0));
}

#[tokio::test]
async fn a_deadline_cuts_a_retry_s_delay_short() {
    let fixture = Fixture::new().await;
    let id = fixture.enqueue(NewJob::new("").expires_in(MINUTE)).await;
    fixture.work(Settlement::Release(trap(), DAY)).await;
    let job = fixture.job(&id).await;
    assert_eq!([job.due_at, job.deadline], [job.enqueued_at.map(|at| at + MINUTE); 2]);
}

#[tokio::test]
async fn only_the_lease_s_holder_can_report_progress_and_it_ends_with_its_attempt() {
    let fixture = Fixture::new().await;
    let id = fixture.enqueue(NewJob::new("")).await;
    let first = fixture.claim(1).await.remove(0);
    fixture.queue.heartbeat(&[first.report(Progress::new(200, "nearly"))]).await.unwrap();
    assert_eq!(fixture.job(&id).await.progress, Some(Progress::new(100, "nearly")));

    fixture.housekeep_after(DAY).await;
    fixture.claim(1).await;
    fixture.queue.heartbeat(&[first.report(Progress::new(5, "late"))]).await.unwrap();
    assert_eq!(fixture.job(&id).await.progress, None);
}

#[tokio::test]
async fn a_selection_goes_by_state_cause_and_age_and_leaves_the_rest_in_order() {
    let fixture = Fixture::new().await;
    let select = |state, change: &dyn Fn(&mut Selection)| {
        let mut selection = Selection::default();
        selection.state = Some(state);
        change(&mut selection);
        selection
    };
    let ids = fixture.queue.enqueue_many((0..1200).map(|_| NewJob::new(""))).await.unwrap();
    for number in 0..1200 {
        let failure = Failure::new(if number % 3 == 0 { Cause::Timeout } else { Cause::Trap }, "");
        fixture
            .work(if number < 600 {
                Settlement::Abandon(failure)
            } else {
                Settlement::Release(failure, Duration::ZERO)
            })
            .await;
        if number == 299 {
            fixture.let_pass(DAY);
        }
    }
    let (queue, timed_out) = (&fixture.queue, |it: &mut Selection| it.cause = Some(Cause::Timeout));

    assert_eq!(
        queue
            .cancel_selected(&select(State::Ready, &|it| (timed_out(it), it.dry_run = true).0))
            .await
            .unwrap(),
        200
    );
    assert_eq!(queue.counts().await.unwrap().ready, 600);
    assert_eq!(queue.cancel_selected(&select(State::Ready, &timed_out)).await.unwrap(), 200);
    let expected = (600..1200).filter(|number| number % 3 != 0).map(|number| ids[number].id.clone());
    assert!(fixture.all(State::Ready).await.into_iter().map(|job| job.id).eq(expected));

    assert_eq!(
        queue
            .retry_selected(&select(State::Abandoned, &|it| (timed_out(it), it.newer_than = Some(DAY / 2)).0))
            .await
            .unwrap(),
        100
    );
    assert_eq!(
        queue.purge_selected(&select(State::Abandoned, &|it| it.older_than = Some(DAY / 2))).await.unwrap(),
        300
    );
    fixture.work(Settlement::Acknowledge("".into())).await;
    assert_eq!(queue.purge_selected(&select(State::Cancelled, &|_| {})).await.unwrap(), 200);
    let counts = queue.counts().await.unwrap();
    assert_eq!((counts.ready, counts.abandoned, fixture.all(State::Done).await.len()), (499, 200, 1));
    fixture.assert_sound().await;
}

#[tokio::test]
async fn a_tick_gets_one_job_and_missed_and_overlapping_ones_get_what_was_chosen() {
    let fixture = Fixture::new().await;
    let tenant = fixture.client.tenant("default").unwrap();
    for (missed, overlap, late, expected) in [
        (Missed::Once, Overlap::Allow, 10, (2, 0)),
        (Missed::Skip, Overlap::Allow, 10, (2, 0)),
        (Missed::Once, Overlap::Allow, 400 * 86_400 * 3, (2, 0)),
        (Missed::Skip, Overlap::Allow, 90, (0, 0)),
        (Missed::Once, Overlap::Skip, 10, (1, 0)),
        (Missed::Once, Overlap::Wait, 10, (1, 1)),
    ] {
        fixture.redis.run(&["FLUSHALL"]);
        let mut schedule = Schedule::new("work".parse().unwrap(), "0 0 29 2 *");
        (schedule.missed, schedule.overlap) = (missed, overlap);
        tenant.set_schedule("leap", &schedule).await.unwrap();
        for _ in 0..2 {
            let (ticks, now) = (format!("{PARTITION}default:h-ticks"), Timestamp::now());
            let mut state: serde_json::Value =
                serde_json::from_str(&fixture.redis.query::<String>(&["HGET", &ticks, "leap"])).unwrap();
            state["next_ms"] = (now - Duration::from_secs(late)).as_millisecond().into();
            fixture.redis.run(&["HSET", &ticks, "leap", &state.to_string()]);
            tenant.set_schedule("leap", &schedule).await.unwrap();
            futures_util::future::try_join_all([(); 5].map(|()| tenant.tick("leap", now))).await.unwrap();
            assert!(tenant.schedules().await.unwrap()[0].next_at > Some(now));
        }
        let counts = fixture.queue.counts().await.unwrap();
        assert_eq!((counts.ready, counts.waiting), expected, "{missed} {overlap} {late}");
    }
}

#[tokio::test]
async fn a_deleted_tenant_leaves_no_schedule_batch_or_follow_up() {
    let fixture = Fixture::new().await;
    let tenant = fixture.client.tenant("acme").unwrap();
    tenant.create().await.unwrap();
    tenant.set_schedule("daily", &Schedule::new("work".parse().unwrap(), "@daily")).await.unwrap();
    tenant.pause(None).await.unwrap();
    let batch = tenant.create_batch(Some(next())).await.unwrap().id;
    tenant
        .queue("work")
        .unwrap()
        .enqueue(NewJob::new("").batch(batch.clone()).follow_up(next()))
        .await
        .unwrap();
    tenant.seal_batch(&batch).await.unwrap();
    tenant.seal_batch(&tenant.create_batch(Some(next())).await.unwrap().id).await.unwrap();

    tenant.delete().await.unwrap();
    let left = fixture
        .redis
        .keys("*")
        .into_iter()
        .filter(|key| !key.contains("receipt") && !key.ends_with("format"));
    assert_eq!(Vec::from_iter(left), [""; 0]);
}

#[tokio::test]
async fn choosing_a_key_s_holder_does_not_choose_the_line_behind_it() {
    let fixture = Fixture::new().await;
    let mut ready = Selection::default();
    ready.state = Some(State::Ready);
    fixture.queue.enqueue_many(std::iter::repeat_n(NewJob::new("").order_key("k"), 20)).await.unwrap();
    assert_eq!(fixture.queue.purge_selected(&ready).await.unwrap(), 1);
    assert_eq!(fixture.queue.counts().await.unwrap().pending(), 19);
}

#[tokio::test]
async fn a_twin_lives_as_long_as_the_duplicate_would_have() {
    let fixture = Fixture::new().await;
    let (late, later) = (Timestamp::UNIX_EPOCH, Timestamp::from_second(9_000_000_000).unwrap());
    let id = fixture.enqueue(NewJob::new("").dedup("k").deadline(late)).await;
    for (twin, expected) in [
        (NewJob::new("").deadline(later), Some(later)),
        (NewJob::new("").deadline(late), Some(later)),
        (NewJob::new(""), None),
    ] {
        fixture.enqueue(twin.dedup("k")).await;
        assert_eq!(fixture.job(&id).await.deadline, expected);
    }
}

#[tokio::test]
async fn a_purge_leaves_neither_recording_nor_awaited_result() {
    let fixture = Fixture::new().await;
    let id = fixture.enqueue(NewJob::new("").awaited()).await;
    let failed = fixture.claim(1).await.remove(0).settle(Settlement::Release(trap(), Duration::ZERO));
    fixture.queue.settle(&[failed.with_recording(Some("private".into()))], &fixture.policy).await.unwrap();
    fixture.work(Settlement::Acknowledge("private".into())).await;
    let mut done = Selection::default();
    done.state = Some(State::Done);
    fixture.queue.purge_selected(&done).await.unwrap();
    assert_eq!(
        (fixture.queue.job(&id).await.unwrap(), fixture.queue.recording(&id).await.unwrap()),
        (None, None)
    );
    assert_eq!(fixture.client.tenant("default").unwrap().totals().await.unwrap().stored_bytes, 0);
}

#[tokio::test]
async fn a_pause_holds_for_the_library_s_claims_too() {
    let fixture = Fixture::new().await;
    fixture.enqueue(NewJob::new("")).await;
    fixture.client.tenant("default").unwrap().pause(None).await.unwrap();
    assert!(fixture.claim(1).await.is_empty());
}

#[tokio::test]
async fn skipping_missed_ticks_keeps_one_that_is_only_a_little_late() {
    let fixture = Fixture::new().await;
    let (tenant, mut schedule) =
        (fixture.client.tenant("default").unwrap(), Schedule::new("work".parse().unwrap(), "* * * * *"));
    schedule.missed = Missed::Skip;
    tenant.set_schedule("minutely", &schedule).await.unwrap();
    let now = Timestamp::now();
    fixture.redis.run(&[
        "HSET",
        &format!("{PARTITION}default:h-ticks"),
        "minutely",
        &json!({ "next_ms": (now - 5 * MINUTE).as_millisecond() }).to_string(),
    ]);
    assert_eq!(
        [tenant.tick("minutely", now).await.unwrap(), tenant.tick("minutely", now).await.unwrap()],
        [false, true]
    );
}
