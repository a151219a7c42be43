//! `deploy` and `handler`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use axum::http::Method;
use bytesize::ByteSize;
use clap::{Args, Subcommand};
use humantime::format_duration;
use jobcell_api::wire::{self, HandlerSettings};
use jobcell_queue::{JobType, admin::OperatorLimits};

use super::{
    versions::{self, Named, Rollback},
    webhook,
};
use crate::{
    api_client::{ApiClient, route},
    project::manifest::{Handler, Project},
    terminal::{
        input,
        output::{self, Raw},
        report,
        wrong_usage::WrongUsage,
    },
    transfer,
};

#[derive(Args)]
#[command(
    after_help = "Inside a project it builds and deploys each job type of the manifest, or the one that --type names. \
    A deploy replaces every setting: one that is not given goes back to its default. Config values and secrets stay.\n\n\
    Examples:\n  jobcell deploy\n  jobcell deploy hello.py --type hello\n  jobcell deploy thumbnail.wasm --type thumbnail --memory 256MiB --timeout 10s\n  \
    jobcell deploy --webhook https://app.example.com/jobs --type send-invoice"
)]
pub(crate) struct Deploy {
    /// Source (.py, .js or .ts), a component, or a WASI program
    #[arg(value_name = "FILE")]
    file: Option<PathBuf>,

    /// In place of a file: deploy a ready handler that posts each job to this URL, signed as Standard Webhooks says
    #[arg(long, value_name = "URL", value_parser = webhook::parse_url, requires = "job_type", conflicts_with_all = ["file", "all_tenants"])]
    webhook: Option<url::Url>,

    /// The job type that it is to run
    #[arg(long = "type", value_name = "TYPE")]
    job_type: Option<JobType>,

    /// Make it the handler of every tenant that has none of its own for the type
    #[arg(long)]
    all_tenants: bool,

    /// Give it only this share of the jobs at first, such as 10%. A job that it fails runs on the stable version
    #[arg(long, value_name = "PERCENT", value_parser = percent, conflicts_with = "all_tenants")]
    canary: Option<u8>,

    /// How long the canary runs at least before it is promoted [default: 5m]
    #[arg(long, value_name = "DUR", value_parser = humantime::parse_duration, requires = "canary")]
    canary_time: Option<std::time::Duration>,

    #[command(flatten)]
    flags: HandlerSettings,
}

fn percent(text: &str) -> Result<u8, &'static str> {
    text.trim_end_matches('%')
        .parse()
        .ok()
        .filter(|it| (1..=100).contains(it))
        .ok_or("use a whole percentage from 1% to 100%")
}

impl Deploy {
    pub(super) async fn run(self, api: &ApiClient, json: bool) -> Result<()> {
        let options = wire::DeployOptions {
            all_tenants: self.all_tenants,
            canary: self.canary,
            canary_time: self.canary_time,
            source: None,
        };
        if let Some((url, job_type)) = self.webhook.as_ref().zip(self.job_type.as_ref()) {
            let (folder, mut settings) = (tempfile::tempdir()?, self.flags);
            let file = webhook::prepare(api, url, folder.path(), &mut settings, json).await?;
            let reply = upload(api, &file, job_type, &options, &settings).await;
            let reply = reply.map_err(|error| {
                anyhow!("cannot deploy the webhook handler for {url}: {}", error.root_cause())
            })?;
            return output::reply(json, &reply, deployed);
        }
        // All are built before any is deployed.
        for (file, job_type, flags) in self.handlers()? {
            output::reply(json, &upload(api, &file, &job_type, &options, &flags).await?, deployed)?;
        }
        Ok(())
    }

    fn handlers(self) -> Result<Vec<(PathBuf, JobType, HandlerSettings)>> {
        let project = Project::find()?;
        let named =
            project.as_ref().zip(self.job_type.as_ref()).and_then(|(it, name)| it.handler_of(name.as_str()));
        let (project, handlers) = match (&project, named, &self.file, &self.job_type) {
            (Some(project), Some(named), ..) => (project, vec![named]),
            // Another type's component has nothing to do with this project.
            (_, None, Some(file), Some(job_type)) => {
                return Ok(vec![(file.clone(), job_type.clone(), self.flags)]);
            }
            (Some(project), None, None, None) => (project, project.handlers.iter().collect()),
            (Some(project), None, _, job_type) => {
                let unknown = job_type.as_ref().map(JobType::as_str).filter(|_| project.handlers.len() > 1);
                (project, vec![project.choose(unknown)?])
            }
            (None, ..) => bail!(WrongUsage("outside a project, `deploy` needs FILE and --type")),
        };
        let prepare = |handler: &Handler| {
            let file = self.file.clone().map_or_else(|| project.build(handler), Ok)?;
            let job_type = self.job_type.as_ref().unwrap_or(&handler.job_type).clone();
            Ok((file, job_type, self.flags.over(&handler.settings)?))
        };
        handlers.into_iter().map(prepare).collect()
    }
}

pub(super) async fn upload(
    api: &ApiClient,
    file: &Path,
    job_type: &JobType,
    options: &wire::DeployOptions,
    settings: &HandlerSettings,
) -> Result<Raw> {
    let source = input::source_name(file);
    let body = match source {
        Some(_) => input::read_source(file)?,
        None => input::read_file(file, ByteSize(api.limits().await?.component_bytes), "component")?,
    };
    let settings = transfer::upload_assets(api, settings, options.all_tenants).await?;
    let route = settings_route(job_type, wire::DeployOptions { source, ..*options }, &settings)?;
    api.send(Method::PUT, &route, body.into())
        .await
        .with_context(|| format!("cannot deploy {}", file.display()))
}

fn settings_route(
    job_type: &JobType,
    query: impl serde::Serialize,
    settings: &HandlerSettings,
) -> Result<String> {
    Ok(format!(
        "{}&{}",
        route(&["handlers", job_type.as_str()], query)?,
        serde_urlencoded::to_string(settings)?
    ))
}

pub(super) fn deployed(wire::Deployed { handler, changes }: wire::Deployed) -> String {
    let mut text = match &handler.canary {
        Some(canary) => format!("deployed a canary of {}: {}", handler.job_type, describe_canary(canary)),
        None => format!(
            "deployed {} ({} {:.12}, {})",
            handler.job_type,
            kind(&handler),
            handler.digest,
            limits(&handler)
        ),
    };
    for wire::SettingChange { setting, from, to } in changes {
        let [from, to] = [from, to].map(|value| match value.as_deref() {
            None => "off".into(),
            Some("yes") => "on".into(),
            Some(text) => text.replace('\n', ", "),
        });
        text += &format!("\n  {setting} is now {to}; it was {from}");
    }
    if let Some(limits) = &handler.operator_limits {
        text += &format!("\n  the operator's limit still holds: {}", operator_limits(limits));
    }
    text
}

pub(super) fn operator_limits(limits: &OperatorLimits) -> String {
    let described = [
        limits.concurrency.map(|jobs| format!("concurrency {jobs}")),
        limits.rate.map(|rate| format!("rate {rate}")),
        limits.key_concurrency.map(|jobs| format!("key-concurrency {jobs}")),
        limits.key_rate.map(|rate| format!("key-rate {rate}")),
    ];
    Vec::from_iter(described.into_iter().flatten()).join(", ")
}

fn kind(handler: &wire::Handler) -> &'static str {
    if handler.runtime.is_some() { "source" } else { "component" }
}

#[derive(Subcommand)]
pub(crate) enum HandlerCommand {
    /// List the handlers that serve the tenant
    List,
    /// Show a handler's settings, config values and the names of its secrets
    Show(Named),
    /// Change the settings that are given, without a new component. The others stay; defaults are for `deploy`
    Set {
        #[command(flatten)]
        named: Named,
        #[command(flatten)]
        flags: Box<HandlerSettings>,
    },
    /// List the versions that are kept
    Versions(Named),
    /// End its canary or, without one, go back to the version before
    Rollback(Rollback),
    /// Make its canary the handler now
    Promote {
        /// The job type
        #[arg(value_name = "TYPE")]
        job_type: JobType,
    },
    /// Remove a handler, with its versions, config values and secrets. Its jobs wait
    Remove(Named),
}

impl HandlerCommand {
    pub(super) async fn run(self, api: &ApiClient, json: bool) -> Result<()> {
        let path = |named: &Named| {
            route(
                &["handlers", named.job_type.as_str()],
                wire::HandlerQuery { all_tenants: named.all_tenants },
            )
        };
        match self {
            Self::List => {
                let row = |it: wire::Handler| {
                    let canary = it.canary.as_ref().map(|canary| format!("canary at {}%", canary.percent));
                    let operator = it
                        .operator_limits
                        .as_ref()
                        .map(|limits| format!("operator's {}", operator_limits(limits)));
                    let notes = [it.all_tenants.then(|| "for all tenants".into()), canary, operator];
                    let notes = Vec::from_iter(notes.into_iter().flatten()).join("; ");
                    vec![
                        it.job_type.clone(),
                        kind(&it).into(),
                        format!("{:.12}", it.digest),
                        it.deployed_at,
                        notes,
                    ]
                };
                output::listing(
                    json,
                    api.all(&["handlers"]).await?,
                    &["TYPE", "KIND", "DIGEST", "DEPLOYED", "NOTES"],
                    row,
                )
            }
            Self::Show(named) => output::reply(json, &api.get::<Raw>(&path(&named)?).await?, describe),
            Self::Set { named, flags } => output::reply(
                json,
                &api.call(
                    Method::PATCH,
                    &settings_route(
                        &named.job_type,
                        wire::HandlerQuery { all_tenants: named.all_tenants },
                        &transfer::upload_assets(api, &flags, named.all_tenants).await?,
                    )?,
                )
                .await?,
                describe,
            ),
            Self::Versions(named) => versions::list(&named, api, json).await,
            Self::Rollback(rollback) => rollback.run(api, json).await,
            Self::Promote { job_type } => versions::promote(&job_type, api, json).await,
            Self::Remove(named) => {
                let reply = api.call(Method::DELETE, &path(&named)?).await?;
                output::reply(json, &reply, |_: wire::Deleted| {
                    format!("removed the handler of {}", named.job_type)
                })
            }
        }
    }
}

fn describe_canary(canary: &wire::CanaryInfo) -> String {
    format!(
        "version {} (component {:.12}) gets {}% of the jobs",
        canary.version, canary.digest, canary.percent
    )
}

fn limits(handler: &wire::Handler) -> String {
    let attempts = output::count(handler.policy.max_attempts.into(), "attempt");
    format!(
        "{} and {} an attempt, {attempts}",
        format_duration(handler.timeout),
        ByteSize(handler.memory_bytes)
    )
}

fn describe(handler: wire::Handler) -> String {
    let lines = |lines: Vec<String>| Some(lines.join("\n")).filter(|text| !text.is_empty());
    let secret = |(name, secret): (&String, &wire::SecretInfo)| match (&secret.header, &secret.origin) {
        (Some(header), Some(origin)) => format!("{name} (key {}, as {header} to {origin})", secret.key_id),
        _ => format!("{name} (key {})", secret.key_id),
    };
    let settings = handler.settings();
    let mut fields = vec![
        ("type", Some(handler.job_type.clone())),
        ("serves", handler.all_tenants.then(|| "all tenants".into())),
        (kind(&handler), Some(handler.digest.clone())),
        ("runtime", handler.runtime.clone()),
        ("deployed", Some(handler.deployed_at.clone())),
        ("canary", handler.canary.as_ref().map(describe_canary)),
    ];
    fields.extend(settings.iter().map(|(flag, value)| (flag.as_str(), value.clone())));
    fields.push(("operator", handler.operator_limits.as_ref().map(operator_limits)));
    fields.push((
        "config",
        lines(handler.config.iter().map(|(name, value)| format!("{name} = {value}")).collect()),
    ));
    fields.push(("secrets", lines(handler.secrets.iter().map(secret).collect())));
    report::fields(&fields)
}
