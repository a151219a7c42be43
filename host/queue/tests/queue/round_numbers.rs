//! Redis 7.2.0 to 7.2.4 pass a script's round numbers on with an exponent. `scripts/faults matrix` has one of them.

use std::time::Duration;

use jobcell_queue::{ClientOptions, DrupalLayout, DrupalOptions};
use jobcell_test_support::Redis;

use crate::fixture::{Fixture, work};

const ROUND: u64 = 100_000_000;

#[tokio::test]
async fn a_lease_in_drupal_s_queue_can_have_a_round_length() {
    let mut options = ClientOptions::default();
    options.drupal.push(DrupalOptions::new(DrupalLayout::Drupal8, [work()]));
    let fixture = Fixture::on(Redis::start(), options).await;
    let queue = fixture.client.tenant("default").unwrap().drupal_queue(None, "work").unwrap();
    queue.create_item("1").await.unwrap();
    assert!(queue.claim_item(Duration::from_millis(ROUND)).await.unwrap().is_some());

    let lease = fixture.redis.keys("*:lease:*").remove(0);
    assert!(fixture.redis.query::<u64>(&["PTTL", &lease]) > ROUND / 2);
}
