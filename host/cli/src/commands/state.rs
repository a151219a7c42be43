//! `state`.

use std::{ffi::OsString, time::Duration};

use anyhow::Result;
use axum::http::Method;
use bytesize::ByteSize;
use clap::Subcommand;
use jobcell_api::wire;
use jobcell_queue::Tenant;

use crate::{
    api_client::{ApiClient, route},
    terminal::{
        input,
        output::{self, Raw},
        report,
    },
};

#[derive(Subcommand)]
pub(crate) enum StateCommand {
    /// Print a value of the tenant's state
    Get {
        /// Its key
        key: String,
    },
    /// List the keys in order, with their values
    List {
        /// Only those that begin with this
        prefix: Option<String>,
    },
    /// Set a value. A running job that has read the old one runs again
    Set {
        /// Its key
        key: String,
        /// The value itself, @FILE, or - for stdin
        #[arg(allow_negative_numbers = true)]
        value: OsString,
        /// Have it deleted after this long
        #[arg(long, value_name = "DUR", value_parser = humantime::parse_duration)]
        expires_in: Option<Duration>,
    },
    /// Delete a key, or all that begin with a prefix
    Delete {
        /// The key
        #[arg(required_unless_present = "prefix", conflicts_with = "prefix")]
        key: Option<String>,
        /// All that begin with this
        #[arg(long)]
        prefix: Option<String>,
    },
}

impl StateCommand {
    pub(super) async fn run(self, api: &ApiClient, json: bool) -> Result<()> {
        match self {
            Self::Get { key } => {
                let reply: Raw = api.get(&route(&["state", &key], ())?).await?;
                if json { output::line(reply) } else { output::result(&bytes(&output::parse(&reply)?)) }
            }
            Self::List { prefix } => {
                let row = |it: wire::StateValue| {
                    let value = report::first_line(&bytes(&it));
                    vec![it.key, it.size.to_string(), it.expires_at.unwrap_or_default(), value]
                };
                let path = route(&["state"], wire::StateQuery { prefix, ..Default::default() })?;
                output::listing(json, api.pages(&path).await?, &["KEY", "BYTES", "EXPIRES", "VALUE"], row)
            }
            Self::Set { key, value, expires_in } => {
                let value = input::argument(value, ByteSize(Tenant::MAX_STATE_VALUE_BYTES as u64), "value")?;
                let path = route(&["state", &key], wire::StateExpiry { expires_in })?;
                output::reply(
                    json,
                    &api.send::<Raw>(Method::PUT, &path, value.into()).await?,
                    |it: wire::StateValue| {
                        format!("set {key}")
                            + &it.expires_at.map(|time| format!(" until {time}")).unwrap_or_default()
                    },
                )
            }
            Self::Delete { key, prefix } => {
                let path = match key {
                    Some(key) => route(&["state", &key], ())?,
                    None => route(&["state"], wire::StatePrefix { prefix: prefix.unwrap_or_default() })?,
                };
                output::reply(json, &api.call(Method::DELETE, &path).await?, |it: wire::Deleted| {
                    format!("deleted {}", output::count(it.deleted, "key"))
                })
            }
        }
    }
}

fn bytes(entry: &wire::StateValue) -> Vec<u8> {
    let value = entry
        .value_base64
        .clone()
        .map_or_else(|| wire::JobResult::Text(entry.value.clone()), wire::JobResult::Base64);
    value.bytes().unwrap_or_default()
}
