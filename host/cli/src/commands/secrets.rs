//! `secret`.

use std::{
    collections::BTreeMap,
    io::{self, Read},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, ensure};
use axum::http::Method;
use bytesize::ByteSize;
use clap::{Args, Subcommand};
use jobcell_api::wire;
use jobcell_queue::{JobType, Tenant, internal::check_secret};

use super::config;
use crate::{
    api_client::{ApiClient, route},
    terminal::{
        input,
        json_lines::{JsonLines, Line},
        output::{self, Raw},
    },
};

const VALUE_LIMIT: ByteSize = ByteSize::kib(64);

/// Room for the largest value with every byte escaped.
const LINE_LIMIT: ByteSize = ByteSize::kib(128);

/// One request is one script call, during which Redis serves nobody else.
const REQUEST_BYTES: usize = 1 << 20;

#[derive(Args)]
pub(crate) struct Named {
    /// Its name
    name: String,

    /// It is this job type's own. Without this it is the tenant's, for the handlers that --allow-secrets lets read it
    #[arg(long = "type", value_name = "TYPE")]
    job_type: Option<JobType>,
}

#[derive(Subcommand)]
pub(crate) enum SecretCommand {
    /// Set a secret to what is on stdin. It cannot be shown again
    #[command(after_help = "Examples:\n  jobcell secret set webhooks/customer-7 < key.txt\n  \
        echo \"Bearer $KEY\" | jobcell secret set api-key --type send-mail \\\n    \
        --header Authorization --origin https://api.example.com")]
    Set {
        #[command(flatten)]
        named: Named,
        /// The handler cannot read it; its requests to --origin get it as this header
        #[arg(long, value_name = "NAME", requires_all = ["origin", "job_type"])]
        header: Option<String>,
        /// The one origin that gets the header
        #[arg(long, requires = "header")]
        origin: Option<String>,
    },
    /// Remove a secret
    Unset(Named),
    /// List the names of the tenant's secrets. `handler show` lists a handler's own
    List {
        /// Only those that begin with this
        prefix: Option<String>,
    },
    /// Set many of the tenant's secrets
    Import {
        /// JSON Lines, each like {"name": "webhooks/customer-7", "value": "…"}; or - for stdin
        file: PathBuf,
    },
    /// Encrypt every tenant's secrets and connections with the first key of JOBCELL_SECRET_KEY
    #[command(
        after_help = "Give every daemon both keys first.\n\nExample:\n  JOBCELL_SECRET_KEY=$NEW,$OLD jobcell secret rotate"
    )]
    Rotate,
}

impl SecretCommand {
    pub(super) async fn run(self, api: &ApiClient, json: bool) -> Result<()> {
        match self {
            Self::Set { named, header, origin } => {
                let read = input::stdin(VALUE_LIMIT, "secret")?;
                // What `echo` and editors put around it is no part of it.
                let value = read.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&read);
                let value = value.strip_suffix(b"\r\n").or(value.strip_suffix(b"\n")).unwrap_or(value);
                named.put(api, wire::SecretOptions { header, origin }, Some(value.into()), json).await
            }
            Self::Unset(named) => named.put(api, Default::default(), None, json).await,
            Self::List { prefix } => {
                let mut secrets =
                    api.pages(&route(&["secrets"], wire::SecretsQuery { prefix, cursor: None })?).await?;
                // Each begins with its name.
                secrets.items.sort_by(|one, other| one.get().cmp(other.get()));
                secrets.items.dedup_by(|one, other| one.get() == other.get());
                output::listing(json, secrets, &["NAME", "KEY"], |it: wire::TenantSecret| {
                    vec![it.name, it.key_id]
                })
            }
            Self::Import { file } => import(api, &file, json).await,
            Self::Rotate => rotate(api, json).await,
        }
    }
}

impl Named {
    /// With no `value`, removes it.
    async fn put(
        self,
        api: &ApiClient,
        options: wire::SecretOptions,
        value: Option<Vec<u8>>,
        json: bool,
    ) -> Result<()> {
        let Self { name, job_type } = self;
        if let Some(job_type) = job_type {
            return config::Named { name, job_type }.put(api, "secrets", options, value, json).await;
        }
        let (method, verb) = if value.is_some() { (Method::PUT, "set") } else { (Method::DELETE, "unset") };
        let reply: Raw =
            api.send(method, &route(&["secrets", &name], ())?, value.unwrap_or_default().into()).await?;
        output::reply(json, &reply, |_: serde_json::Value| format!("{verb} {name} for the tenant"))
    }
}

/// The whole file is checked before any of it is set. Of two lines with one name, the later holds.
async fn import(api: &ApiClient, path: &Path, json: bool) -> Result<()> {
    let source: Box<dyn Read> =
        if path == "-" { Box::new(io::stdin()) } else { Box::new(input::open(path, "file")?) };
    let secrets =
        JsonLines::new(source, LINE_LIMIT).map(|line| parse(&line?)).collect::<Result<BTreeMap<_, _>>>();
    let secrets = secrets.with_context(|| format!("nothing was set: {}", path.display()))?;

    let mut left = secrets.into_iter().map(|(name, value)| wire::NewSecret { name, value }).peekable();
    let mut set = 0;
    while left.peek().is_some() {
        let mut bytes = 0;
        let fitting = std::iter::from_fn(|| {
            left.next_if(|_| bytes < REQUEST_BYTES).inspect(|it| bytes += it.value.len())
        });
        let request = Vec::from_iter(fitting.take(Tenant::MAX_SECRETS_AT_ONCE));
        let reply = api.post::<wire::SecretsSet>(&route(&["secrets"], ())?, &request).await;
        set += reply
            .with_context(|| {
                format!("stopped after {}; it is safe to run again", output::count(set, "secret"))
            })?
            .set;
    }
    if json {
        output::json(&wire::SecretsSet { set })
    } else {
        output::line(format!("set {}", output::count(set, "secret")))
    }
}

fn parse(Line { number, json, .. }: &Line) -> Result<(String, String)> {
    // The parser's message can quote the value.
    let help = r#"write {"name": "webhooks/customer-7", "value": "…"}, with two strings and nothing more"#;
    let wire::NewSecret { name, value } =
        serde_json::from_str(json).map_err(|_| anyhow!("line {number}: it is not a secret\nhelp: {help}"))?;
    check_secret(&name, &value).with_context(|| format!("line {number}"))?;
    Ok((name, value))
}

async fn rotate(api: &ApiClient, json: bool) -> Result<()> {
    let reply = api.call(Method::POST, &route(&["secret-key", "rotate"], ())?).await?;
    output::reply(json, &reply, |it: wire::Rotation| {
        format!("encrypted {} again; {} had the current key already", it.rotated, it.current)
    })?;
    let wire::Rotation { unreadable, unreadable_names, .. } = output::parse(&reply)?;
    ensure!(
        unreadable == 0,
        "none of the keys opens {unreadable}, such as:\n  {}\nhelp: add their key to JOBCELL_SECRET_KEY after a comma, or set them again",
        unreadable_names.join("\n  ")
    );
    Ok(())
}
