//! `config`.

use anyhow::Result;
use axum::http::Method;
use clap::{Args, Subcommand};
use jobcell_api::wire;
use jobcell_queue::JobType;

use crate::{
    api_client::{ApiClient, route},
    terminal::output::{self, Raw},
};

#[derive(Args)]
pub(crate) struct Named {
    /// Its name
    pub(super) name: String,

    /// The job type whose handler it is for
    #[arg(long = "type", value_name = "TYPE")]
    pub(super) job_type: JobType,
}

impl Named {
    /// With no `value`, removes it.
    pub(super) async fn put(
        &self,
        api: &ApiClient,
        kind: &str,
        options: wire::SecretOptions,
        value: Option<Vec<u8>>,
        json: bool,
    ) -> Result<()> {
        let (method, verb) = if value.is_some() { (Method::PUT, "set") } else { (Method::DELETE, "unset") };
        let route = route(&["handlers", self.job_type.as_str(), kind, &self.name], options)?;
        let reply: Raw = api.send(method, &route, value.unwrap_or_default().into()).await?;
        output::reply(json, &reply, |_: wire::Handler| format!("{verb} {} for {}", self.name, self.job_type))
    }
}

#[derive(Subcommand)]
pub(crate) enum ConfigCommand {
    /// Set a config value. It holds from the next job on
    Set {
        #[command(flatten)]
        named: Named,
        /// The value
        #[arg(allow_negative_numbers = true)]
        value: String,
    },
    /// Remove a config value
    Unset(Named),
}

impl ConfigCommand {
    pub(super) async fn run(self, api: &ApiClient, json: bool) -> Result<()> {
        match self {
            Self::Set { named, value } => {
                named.put(api, "config", Default::default(), Some(value.into()), json).await
            }
            Self::Unset(named) => named.put(api, "config", Default::default(), None, json).await,
        }
    }
}
