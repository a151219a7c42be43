//! Every way that a job can end, against everything that it can hold.

use jobcell_queue::{FollowUp, JobId, NewJob, Selection, Settlement, State};

use crate::fixture::{DAY, Fixture, MINUTE, key, trap};

/// The way, and the state that the follow-up is told.
const WAYS: [(&str, &str); 19] = [
    ("done", "done"),
    ("superseded", "superseded"),
    ("abandoned", "abandoned"),
    ("abandoned, then pruned", "abandoned"),
    ("abandoned, then purged", "abandoned"),
    ("abandoned, then cancelled", "abandoned"),
    ("abandoned, then retried and done", "abandoned"),
    ("worn out by expired leases", "abandoned"),
    ("expired", "expired"),
    ("cancelled while ready", "cancelled"),
    ("cancelled while delayed", "cancelled"),
    ("cancelled while waiting", "cancelled"),
    ("cancelled while claimed, then settled", "cancelled"),
    ("cancelled while claimed, then recovered", "cancelled"),
    ("cancelled in bulk", "cancelled"),
    ("purged while ready", "cancelled"),
    ("purged while waiting", "cancelled"),
    ("deleted while ready", "cancelled"),
    ("deleted while claimed", "cancelled"),
];

fn in_state(state: State) -> Selection {
    let mut selection = Selection::default();
    selection.state = Some(state);
    selection
}

/// Everything is done twice, as by a caller who missed the reply.
async fn end(fixture: &Fixture, id: &JobId, way: &str) {
    let (queue, policy) = (&fixture.queue, &fixture.policy);
    let is_claimed = ["done", "superseded"].contains(&way)
        || way.starts_with("abandoned")
        || way.contains("while claimed");
    let claim = if is_claimed { fixture.claim(1).await.pop() } else { None };
    let settle = async |settlement: Settlement| {
        queue.settle(&[claim.clone().unwrap().settle(settlement)], policy).await.unwrap();
    };
    for step in way.split(", then ").flat_map(|step| [step; 2]) {
        match step.split(" while ").next().unwrap() {
            "done" | "settled" => settle(Settlement::Acknowledge("result".into())).await,
            "superseded" => settle(Settlement::Supersede).await,
            "abandoned" => settle(Settlement::Abandon(trap())).await,
            "pruned" | "recovered" => fixture.housekeep_after(8 * DAY).await,
            "retried and done" if queue.retry(id).await.unwrap() => {
                _ = fixture.work(Settlement::Acknowledge("".into())).await
            }
            "retried and done" => {}
            "worn out by expired leases" => {
                for _ in 0..3 {
                    fixture.claim(1).await;
                    fixture.housekeep_after(2 * MINUTE).await;
                }
            }
            "expired" => assert!(fixture.claim(1).await.is_empty()),
            "cancelled" => _ = queue.cancel(id).await.unwrap(),
            "cancelled in bulk" => _ = queue.cancel_selected(&Selection::default()).await.unwrap(),
            "purged" => {
                let state = step.strip_prefix("purged while ").unwrap_or("abandoned").parse().unwrap();
                queue.purge_selected(&in_state(state)).await.unwrap();
            }
            "deleted" => _ = queue.delete().await.unwrap(),
            other => panic!("{other}"),
        }
        fixture.assert_sound().await;
    }
}

#[tokio::test]
async fn every_ending_frees_everything_exactly_once() {
    let mut fixture = Fixture::new().await;
    fixture.policy.concurrency = Some(1);
    let tenant = fixture.client.tenant("default").unwrap();
    for (way, told) in WAYS {
        println!("{way}");
        fixture.redis.run(&["FLUSHALL"]);
        let next = |data| FollowUp::new("next".parse().unwrap()).data(data);
        let batch = tenant.create_batch(Some(next("\"batch\""))).await.unwrap().id;
        let holder = if way.contains("waiting") {
            Some(fixture.enqueue(NewJob::new("").order_key("k")).await)
        } else {
            None
        };
        let mut job = NewJob::new(vec![0; 1000])
            .dedup("d")
            .order_key("k")
            .batch(batch.clone())
            .follow_up(next("\"job\""));
        job = if way.contains("delayed") { job.delay(DAY) } else { job };
        let id = fixture
            .enqueue(if way == "expired" { job.deadline(jiff::Timestamp::UNIX_EPOCH) } else { job })
            .await;
        tenant.seal_batch(&batch).await.unwrap();

        end(&fixture, &id, way).await;
        if let Some(holder) = holder {
            assert_eq!(fixture.work(Settlement::Acknowledge("".into())).await.id, holder);
        }

        let batch = tenant.batch(&batch).await.unwrap();
        let has_succeeded = way.ends_with("done") || told == "done";
        assert_eq!(
            (batch.total, batch.succeeded, batch.failed),
            (1, u64::from(has_succeeded), u64::from(!has_succeeded))
        );
        let mut follow_ups = fixture.follow_ups().await;
        follow_ups.sort_by_key(|payload| payload["data"].to_string());
        let [of_batch, of_job] = &follow_ups[..] else { panic!("{follow_ups:?}") };
        assert_eq!(
            (&of_batch["total"], &of_job["job"], &of_job["state"]),
            (&1.into(), &id.as_str().into(), &told.into())
        );

        // Its twin is no duplicate, gets the key, and gets the one slot.
        let twin = fixture.enqueue(NewJob::new("").dedup("d").order_key("k")).await;
        assert!(twin != id && fixture.work(Settlement::Acknowledge("".into())).await.id == twin);

        fixture.client.queue("next").unwrap().delete().await.unwrap();
        fixture.housekeep_after(8 * DAY).await;
        tenant.delete_batch(&of_batch["batch"].as_str().unwrap().parse().unwrap()).await.unwrap();
        tenant.housekeep().await.unwrap();
        let totals = tenant.totals().await.unwrap();
        assert_eq!((totals.queued, totals.stored_bytes, fixture.redis.keys(&key("*"))), (0, 0, vec![]));
    }
}

#[tokio::test]
async fn every_ending_of_a_holder_gives_its_key_to_the_next() {
    let fixture = Fixture::new().await;
    let is_of_one_holder = |way: &&str| {
        !["waiting", "bulk", "deleted", "purged while", "retried", "worn", "expired"]
            .iter()
            .any(|it| way.contains(it))
    };
    for way in WAYS.map(|(way, _)| way).into_iter().filter(is_of_one_holder) {
        fixture.redis.run(&["FLUSHALL"]);
        let job = NewJob::new("").order_key("k");
        let id =
            fixture.enqueue(if way.contains("delayed") { job.clone().delay(DAY) } else { job.clone() }).await;
        let waiting = fixture.queue.enqueue_many([job.clone(), job]).await.unwrap();
        end(&fixture, &id, way).await;
        assert_eq!(
            Vec::from_iter(fixture.claim(5).await.into_iter().map(|claim| claim.id)),
            [waiting[0].id.clone()],
            "{way}"
        );
    }
}
