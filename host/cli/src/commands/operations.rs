//! `why` and `daemons`.

use anyhow::Result;
use bytesize::ByteSize;
use jobcell_api::wire;
use jobcell_queue::JobId;

use crate::{
    api_client::{ApiClient, route},
    terminal::output::{self, Raw},
};

pub(super) async fn why(id: &JobId, api: &ApiClient, json: bool) -> Result<()> {
    output::reply(
        json,
        &api.get::<Raw>(&route(&["jobs", id.as_str(), "why"], ())?).await?,
        |why: wire::Why| {
            let reasons =
                why.reasons.iter().map(|reason| format!("\n  - {}", reason.message.replace('\n', "\n    ")));
            format!("job {} is {}:{}", why.id, why.state, reasons.collect::<String>())
        },
    )
}

pub(super) async fn daemons(api: &ApiClient, json: bool) -> Result<()> {
    let daemons = api.all(&["daemons"]).await?;
    if daemons.items.is_empty() && !json {
        output::note("no daemon is running; `jobcell serve` starts one");
        return Ok(());
    }
    let row = |it: wire::Daemon| {
        let state = if !it.alive {
            "silent".into()
        } else if it.problems.is_empty() {
            "ready".into()
        } else {
            it.problems.join("\n")
        };
        let flags =
            [("--only", it.only), ("--except", it.except)].into_iter().filter(|(_, list)| !list.is_empty());
        let state = flags.fold(state, |state, (flag, list)| format!("{state}\n{flag} {}", list.join(",")));
        let running = format!("{} of {}", it.running, it.concurrency);
        let memory = ByteSize(it.memory_bytes).to_string();
        vec![
            it.host,
            it.pid.to_string(),
            it.version,
            it.started_at.unwrap_or_default(),
            running,
            memory,
            state,
        ]
    };
    output::listing(json, daemons, &["HOST", "PID", "VERSION", "STARTED", "RUNNING", "MEMORY", "STATE"], row)
}
