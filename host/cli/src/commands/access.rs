//! `tenant` and `token`.

use anyhow::Result;
use clap::Subcommand;
use jobcell_api::wire;
use jobcell_queue::{Scope, TenantName};

use crate::{
    api_client::{ApiClient, route},
    output::{self, Raw},
};

#[derive(Subcommand)]
pub(crate) enum TenantCommand {
    /// Create a tenant, with queues, handlers and tokens of its own
    Create {
        /// Up to 64 letters, digits, `-`, `_` and `.`
        name: TenantName,
    },
}

impl TenantCommand {
    pub(super) async fn run(self, api: &ApiClient, json: bool) -> Result<()> {
        let Self::Create { name } = self;
        let reply: Raw = api.post(&route(&["tenants"], ())?, &wire::NewTenant { name }).await?;
        output::reply(json, &reply, |tenant: wire::Tenant| format!("created the tenant {}", tenant.name))
    }
}

#[derive(Subcommand)]
pub(crate) enum TokenCommand {
    /// Create a token and print it. It cannot be shown again
    Create {
        /// What it may do: any of enqueue, read, deploy and admin, with commas between
        #[arg(long = "scope", value_name = "SCOPES", value_delimiter = ',', required = true)]
        scopes: Vec<Scope>,
    },
}

impl TokenCommand {
    pub(super) async fn run(self, api: &ApiClient, json: bool) -> Result<()> {
        let Self::Create { scopes } = self;
        let reply: Raw = api.post(&route(&["tokens"], ())?, &wire::NewToken { scopes }).await?;
        output::reply(json, &reply, |created: wire::Token| created.token)
    }
}
