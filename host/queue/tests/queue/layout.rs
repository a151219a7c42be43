//! Pins the stored format, which later versions must read.

use jobcell_queue::{Error, FollowUp, NewJob, Priority, Root, Schedule, Settlement};

use crate::fixture::{DAY, Fixture, MINUTE, PARTITION, key, local, trap};

#[tokio::test]
async fn keys_have_the_documented_names_and_types() {
    let fixture = Fixture::new().await;
    let ready = NewJob::new("payload").dedup("d").idempotency_key("i").root(Root::new("task"));
    let jobs = [NewJob::new(""), NewJob::new(""), NewJob::new(""), NewJob::new("").delay(MINUTE), ready];
    let ready = fixture.queue.enqueue_many(jobs).await.unwrap().pop().unwrap().id;
    fixture.work(Settlement::Acknowledge("".into())).await;
    fixture.work(Settlement::Abandon(trap())).await;
    let claimed = fixture.claim(1).await.remove(0).id;
    let tenant = fixture.client.tenant("default").unwrap();
    let next = FollowUp::new("next".parse().unwrap());
    tenant.seal_batch(&tenant.create_batch(Some(next)).await.unwrap().id).await.unwrap();
    tenant.set_schedule("nightly", &Schedule::new("work".parse().unwrap(), "@daily")).await.unwrap();
    tenant.pause(None).await.unwrap();
    fixture.queue.cancel(&claimed).await.unwrap();
    for priority in [Priority::High, Priority::High, Priority::Low] {
        fixture.enqueue(NewJob::new("").priority(priority).order_key(priority.as_str())).await;
    }

    let mut names = Vec::new();
    for key in fixture.redis.keys("*") {
        let name = key
            .strip_prefix(PARTITION)
            .unwrap()
            .trim_start_matches("default:work:")
            .trim_start_matches("default:")
            .replace("receipt-", "receipt:");
        let expected = [("h-", "hash"), ("l-", "list"), ("s-", "set"), ("z-", "zset"), ("", "string")];
        let (_, kind) = expected.into_iter().find(|(start, _)| name.starts_with(start)).unwrap();
        assert_eq!(fixture.redis.query::<String>(&["TYPE", &key]), kind, "{key}");
        assert_eq!(fixture.redis.query::<i64>(&["TTL", &key]) > 0, name.contains(':'), "{key}");
        names.push(name.split(':').next().unwrap().to_owned());
    }
    assert_eq!(
        names.join(" "),
        "h-batches h-outbox h-schedules h-ticks h-totals s-paused \
         h-attempts h-data h-failures h-idBySha1 h-leases h-memos h-meta h-order h-results h-sha1ById h-state \
         l-high l-low l-results l-unclaimed rootjob s-cancelled z-abandoned z-claimed z-delayed z-leases z-memos z-waiting \
         z-batches z-outbox format receipt s-queues s-ready z-due z-due-tenants z-ticks"
    );
    let documentation =
        std::fs::read_to_string(jobcell_test_support::repository().join("docs/internals/keys.md")).unwrap();
    assert!(names.iter().all(|name| documentation.contains(&format!("`{name}"))));

    let stamp = fixture.job(&ready).await.enqueued_at.unwrap().as_millisecond();
    assert_eq!(
        fixture.redis.query::<String>(&["HGET", &key("h-data"), local(&ready)]),
        format!("{stamp}payload")
    );
}

#[tokio::test]
async fn an_emptied_queue_leaves_nothing_that_lasts() {
    let fixture = Fixture::new().await;
    let lasting = || {
        let keys = fixture.redis.keys("*").into_iter();
        keys.filter(|key| fixture.redis.query::<i64>(&["TTL", key]) < 0).collect::<Vec<_>>()
    };
    fixture.enqueue(NewJob::new("").dedup("d").idempotency_key("i").root(Root::new("task")).awaited()).await;
    fixture.work(Settlement::Release(trap(), MINUTE)).await;
    fixture.housekeep_after(DAY).await;
    fixture.work(Settlement::Acknowledge("".into())).await;
    fixture.housekeep_after(DAY).await;
    assert_eq!(lasting(), [format!("{PARTITION}format")]);

    fixture
        .queue
        .enqueue_many([NewJob::new("").root(Root::new("task")), NewJob::new("").dedup("d")])
        .await
        .unwrap();
    fixture.claim(1).await;
    assert_eq!(fixture.queue.delete().await.unwrap(), 2);
    assert_eq!((lasting(), fixture.redis.keys("*work*")), (vec![format!("{PARTITION}format")], vec![]));
}

#[tokio::test]
async fn a_newer_format_is_left_alone() {
    let fixture = Fixture::new().await;
    fixture.redis.run(&["SET", &format!("{PARTITION}format"), "3"]);
    let error = fixture.queue.enqueue(NewJob::new("")).await.unwrap_err();
    assert!(matches!(&error, Error::UnknownFormat { format, .. } if format == "3"), "{error}");
    assert!(fixture.queue.housekeep().await.is_err() && fixture.queue.delete().await.is_err());
    assert_eq!(fixture.redis.keys("*").len(), 1);
}
