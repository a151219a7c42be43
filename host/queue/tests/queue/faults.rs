//! A Redis that forgets, fills up or fails to answer.

use jobcell_queue::{ClaimRequest, Client, ClientOptions, Error, NewJob, Settlement, State};
use jobcell_test_support::{Proxy, Redis};

use crate::fixture::{DAY, Fixture, MINUTE, trap};

#[tokio::test]
async fn a_call_whose_reply_is_lost_takes_effect_once() {
    let fixture = Fixture::new().await;
    let proxy = Proxy::start(&fixture.redis);
    let queue = Client::connect(&proxy.url()).await.unwrap().queue("work").unwrap();
    // Loads the scripts, so that the replies lost below are those of calls that ran.
    fixture.enqueue(NewJob::new("")).await;
    let abandoned = fixture.work(Settlement::Abandon(trap())).await.id;
    fixture.queue.retry(&"work.none".parse().unwrap()).await.unwrap();

    proxy.lose_next_reply();
    let enqueued =
        queue.enqueue_many([NewJob::new("").dedup("d"), NewJob::new(""), NewJob::new("")]).await.unwrap();
    assert!(enqueued.iter().all(|job| !job.duplicate));
    assert_eq!(queue.counts().await.unwrap().ready, 3);

    proxy.lose_next_reply();
    let claims = queue.claim(&ClaimRequest::new(2, MINUTE), &fixture.policy).await.unwrap();
    assert_eq!(
        Vec::from_iter(claims.iter().map(|it| (&it.id, it.attempt))),
        [(&enqueued[0].id, 1), (&enqueued[1].id, 1)]
    );

    proxy.lose_next_reply();
    let settled = [claims[0].clone().settle(Settlement::Acknowledge("".into()))];
    queue.settle(&settled, &fixture.policy).await.unwrap();

    proxy.lose_next_reply();
    assert!(queue.retry(&abandoned).await.unwrap());

    assert!(proxy.has_lost_them());
    let counts = queue.counts().await.unwrap();
    assert_eq!((counts.ready, counts.claimed, counts.done, counts.abandoned), (2, 1, 1, 0));
    fixture.assert_sound().await;
}

#[tokio::test]
async fn a_client_outlives_a_restart_and_a_script_flush() {
    let redis = Redis::start_with(&["--appendonly", "yes", "--appendfsync", "always"]);
    let mut fixture = Fixture::on(redis, ClientOptions::default()).await;
    let id = fixture.enqueue(NewJob::new("")).await;
    fixture.redis.restart();
    assert_eq!(fixture.job(&id).await.state, State::Ready);
    fixture.redis.run(&["SCRIPT", "FLUSH"]);
    assert_eq!(fixture.job(&id).await.state, State::Ready);
}

#[tokio::test]
async fn a_full_redis_refuses_new_jobs_whole_and_can_still_be_drained() {
    let fixture = Fixture::new().await;
    let jobs = [NewJob::new(""), NewJob::new(""), NewJob::new("").delay(MINUTE)];
    fixture.queue.enqueue_many(jobs).await.unwrap();
    fixture.redis.run(&["CONFIG", "SET", "maxmemory", "1"]);

    let before = fixture.redis.keys("*");
    let refused = fixture.queue.enqueue(NewJob::new("").dedup("d").idempotency_key("i")).await;
    assert!(matches!(refused, Err(Error::RedisFull { .. })), "{refused:?}");
    assert_eq!(fixture.redis.keys("*"), before);

    fixture.work(Settlement::Acknowledge("result".into())).await;
    fixture.work(Settlement::Abandon(trap())).await;
    fixture.housekeep_after(DAY).await;
    let claim = fixture.claim(1).await.remove(0);
    assert_eq!(fixture.queue.renew(&[claim.token], MINUTE).await.unwrap(), []);
    assert_eq!(fixture.queue.retry_all().await.unwrap(), 1);
    assert_eq!(fixture.queue.delete().await.unwrap(), 2);
}

#[tokio::test]
async fn no_error_shows_the_password() {
    let mut redis = Redis::start_with(&["--requirepass", "right-sesame"]);
    let port = redis.port();
    let url = |password| format!("redis://:{password}@127.0.0.1:{port}");
    let client = Client::connect(&url("right-sesame")).await.unwrap();
    let mut texts = vec![format!("{client:?} {:?}", client.queue("work"))];

    let mut errors =
        vec![Client::connect(&url("wrong-sesame")).await, Client::connect("redis://:sesame@[").await];
    redis.kill();
    errors.push(Client::connect(&url("right-sesame")).await);
    for (error, expected) in
        errors.into_iter().zip(["right user and password", "not a valid Redis URL", "cannot reach"])
    {
        let error = error.unwrap_err();
        assert!(error.to_string().contains(expected), "{error}");
        texts.push(format!("{error} {error:?}"));
    }
    assert!(!texts.concat().contains("sesame"), "{texts:?}");
}

#[tokio::test]
async fn a_sentinel_that_has_missed_a_failover_is_not_believed() {
    let (former, primary) = (Redis::start(), Redis::start());
    let (stale, mut current) =
        (Redis::start_lone_sentinel(&former, 1), Redis::start_lone_sentinel(&primary, 2));
    let url = format!("redis+sentinel://127.0.0.1:{},127.0.0.1:{}/main", stale.port(), current.port());
    let queue = Client::connect(&url).await.unwrap().queue("work").unwrap();
    queue.enqueue(NewJob::new("")).await.unwrap();

    // A broken connection has the client ask again.
    current.kill();
    primary.run(&["CLIENT", "KILL", "TYPE", "normal"]);
    queue.enqueue(NewJob::new("")).await.unwrap();
    assert_eq!((queue.counts().await.unwrap().ready, former.keys("*")), (2, Vec::new()));
}

#[tokio::test]
async fn a_former_primary_that_is_back_as_an_empty_replica_is_not_asked() {
    let (former, mute_primary) = (Redis::start(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let sentinel = Redis::start_lone_sentinel(&former, 1);
    let url = format!("redis+sentinel://127.0.0.1:{}/main", sentinel.port());
    Client::connect(&url).await.unwrap();

    former.run(&["REPLICAOF", "127.0.0.1", &mute_primary.local_addr().unwrap().port().to_string()]);
    let refusal = Client::connect(&url).await.err().unwrap();
    assert!(matches!(&refusal, Error::Unreachable { reason, .. } if reason.contains("replica")), "{refusal}");
}
