//! `runtime`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use axum::http::Method;
use bytesize::ByteSize;
use clap::{
    Subcommand,
    builder::{PossibleValuesParser, TypedValueParser},
};
use jobcell_api::wire;
use jobcell_sandbox::Language;
use serde_json::json;

use crate::{
    api_client::{ApiClient, route},
    project::runtimes,
    settings::in_force::Settings,
    terminal::{input, output},
};

#[derive(Subcommand)]
pub(crate) enum RuntimeCommand {
    /// Build a language's runtime and give it to every daemon, so that source can be deployed
    Install {
        /// js is for TypeScript too
        #[arg(value_parser = language())]
        language: Language,
        /// Take one that `runtime build` has made, and need neither Node.js nor Python
        #[arg(long, value_name = "FILE.wasm")]
        from: Option<PathBuf>,
    },
    /// Build a language's runtime on this machine, and print its path
    Build {
        /// js is for TypeScript too
        #[arg(value_parser = language())]
        language: Language,
    },
    /// List the runtimes that have been installed
    List,
}

fn language() -> impl TypedValueParser<Value = Language> {
    PossibleValuesParser::new(["js", "python"])
        .map(|name| if name == "js" { Language::Js } else { Language::Python })
}

impl RuntimeCommand {
    pub(super) async fn run(self, settings: &Settings) -> Result<()> {
        match self {
            Self::Build { language } if settings.json => {
                output::json(&json!({ "path": runtimes::build(language)?.to_string_lossy() }))
            }
            Self::Build { language } => output::line(runtimes::build(language)?.display()),
            Self::Install { language, from } => {
                let reply = install(&ApiClient::connect(settings).await?, language, from).await?;
                output::reply(settings.json, &reply, |it: wire::Runtime| {
                    format!("installed the runtime for {} ({:.12})", it.language, it.digest)
                })
            }
            Self::List => {
                let runtimes = ApiClient::connect(settings).await?.all(&["runtimes"]).await?;
                output::listing(
                    settings.json,
                    runtimes,
                    &["LANGUAGE", "RUNTIME", "INSTALLED", "ROLE"],
                    |it: wire::Runtime| {
                        let role = if it.current { "current" } else { "earlier" };
                        vec![it.language, format!("{:.12}", it.digest), it.installed_at, role.into()]
                    },
                )
            }
        }
    }
}

/// Without a file, it builds the runtime first.
pub(super) async fn install(
    api: &ApiClient,
    language: Language,
    file: Option<PathBuf>,
) -> Result<output::Raw> {
    let limit = ByteSize(api.limits().await?.component_bytes);
    let file = file.map_or_else(|| runtimes::build(language), Ok)?;
    let runtime = input::read_file(&file, limit, "runtime")?;
    let reply = api.send(Method::PUT, &route(&["runtimes", language.as_str()], ())?, runtime.into()).await;
    reply.with_context(|| format!("cannot install {}", file.display()))
}
