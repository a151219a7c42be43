//! `handler versions`, `rollback` and `handler promote`.

use anyhow::Result;
use axum::http::Method;
use clap::Args;
use jobcell_api::wire;
use jobcell_queue::JobType;

use crate::{
    api_client::{ApiClient, route},
    terminal::output,
};

#[derive(Args)]
#[command(
    after_help = "The version comes back with the settings that it had.\n\nExample:\n  jobcell rollback send-mail"
)]
pub(crate) struct Rollback {
    #[command(flatten)]
    named: Named,

    /// The version to go to, as `handler versions` lists them
    #[arg(long, value_name = "N")]
    to: Option<u32>,
}

impl Rollback {
    pub(super) async fn run(self, api: &ApiClient, json: bool) -> Result<()> {
        let query =
            wire::RollbackQuery { all_tenants: self.named.all_tenants, to: self.to, ..Default::default() };
        print(
            api,
            Method::POST,
            &route(&["handlers", self.named.job_type.as_str(), "rollback"], query)?,
            json,
        )
        .await
    }
}

pub(super) async fn list(named: &Named, api: &ApiClient, json: bool) -> Result<()> {
    let query = wire::HandlerQuery { all_tenants: named.all_tenants };
    print(api, Method::GET, &route(&["handlers", named.job_type.as_str(), "versions"], query)?, json).await
}

pub(super) async fn promote(job_type: &JobType, api: &ApiClient, json: bool) -> Result<()> {
    print(api, Method::POST, &route(&["handlers", job_type.as_str(), "promote"], ())?, json).await
}

async fn print(api: &ApiClient, method: Method, route: &str, json: bool) -> Result<()> {
    let row = |it: wire::Version| {
        let trial = it
            .canary
            .map(|it| format!("gets {}%, has passed {} and failed {}", it.percent, it.passed, it.failed));
        let runs = (it.runs > 0).then(|| format!("has {}", output::count(it.runs, "unfinished run")));
        vec![
            it.version.to_string(),
            it.role,
            format!("{:.12}", it.digest),
            it.deployed_at,
            Vec::from_iter(trial.or(it.note).into_iter().chain(runs)).join("; "),
        ]
    };
    output::listing(
        json,
        output::parse(&api.call(method, route).await?)?,
        &["VERSION", "ROLE", "COMPONENT", "DEPLOYED", "NOTE"],
        row,
    )
}

#[derive(Args)]
pub(crate) struct Named {
    /// The job type
    #[arg(value_name = "TYPE")]
    pub(super) job_type: JobType,

    /// The handler that serves every tenant
    #[arg(long)]
    pub(super) all_tenants: bool,
}
