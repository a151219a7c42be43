//! Has usage count the stored bytes of queues that run no jobs. Those that run some are counted with each charge.

use std::{convert::Infallible, time::Duration};

use jobcell_queue::{Client, Result, Usage};

const EVERY: Duration = Duration::from_secs(3600);

pub(crate) async fn sample(client: Client) -> Infallible {
    loop {
        tokio::time::sleep(EVERY).await;
        if let Err(error) = charge_nothing(&client).await {
            tracing::warn!(error = error.to_string(), "some stored bytes may have gone uncounted");
        }
    }
}

async fn charge_nothing(client: &Client) -> Result<()> {
    for queue in client.queues().await?.iter().filter(|queue| queue.name().source.is_none()) {
        let name = queue.name();
        client.tenant_named(name.tenant.clone()).charge(&[(name.job_type.clone(), Usage::default())]).await?;
    }
    Ok(())
}
