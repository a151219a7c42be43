//! `token`.

use anyhow::Result;
use axum::http::Method;
use clap::Subcommand;
use jobcell_api::wire;
use jobcell_queue::TokenInfo;

use crate::{
    api_client::{ApiClient, route},
    terminal::output::{self, Raw},
};

#[derive(Subcommand)]
pub(crate) enum TokenCommand {
    /// Create a token and print it. It cannot be shown again
    Create(wire::NewToken),
    /// List the tenant's tokens
    List,
    /// Revoke a token, at once
    Revoke {
        /// Its id, or the token itself
        id: String,
    },
}

impl TokenCommand {
    pub(super) async fn run(self, api: &ApiClient, json: bool) -> Result<()> {
        match self {
            Self::Create(token) => {
                let reply: Raw = api.post(&route(&["tokens"], ())?, &token).await?;
                output::reply(json, &reply, |created: wire::Token| created.token.unwrap_or_default())
            }
            Self::List => {
                let row = |token: wire::Token| {
                    let types = token.types.map_or("all".into(), |types| types.join(","));
                    let [expires, used] =
                        [token.expires_at, token.last_used_at].map(|time| time.unwrap_or("never".into()));
                    vec![
                        token.id,
                        token.name.unwrap_or_default(),
                        token.scopes.join(","),
                        types,
                        token.created_at,
                        expires,
                        used,
                    ]
                };
                let header = ["ID", "NAME", "SCOPES", "TYPES", "CREATED", "EXPIRES", "LAST USED"];
                output::listing(json, api.all(&["tokens"]).await?, &header, row)
            }
            Self::Revoke { id } => {
                // A token must not end up in a URL, which proxies log.
                let id = if id.starts_with("jobcell_") { TokenInfo::id_of(&id) } else { id };
                let reply = api.call(Method::DELETE, &route(&["tokens", &id], ())?).await?;
                output::reply(json, &reply, |_: wire::Deleted| format!("revoked the token {id}"))
            }
        }
    }
}
