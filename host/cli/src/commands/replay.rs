//! `export` and `replay`.

use std::{
    fs::{DirBuilder, File},
    io::Write,
    os::unix::fs::{DirBuilderExt, OpenOptionsExt},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use axum::http::{Method, StatusCode};
use bytes::Bytes;
use bytesize::ByteSize;
use clap::Args;
use jobcell_api::wire::{self, HandlerSettings};
use jobcell_queue::JobId;
use jobcell_sandbox::{
    Played, Playing,
    replay::{Blob, Case, CaseFile},
};
use serde::Serialize;
use serde_json::json;

use crate::{
    api_client::{ApiClient, Refusal, route},
    offline::{self, Report, Setup},
    project::manifest::Project,
    settings::in_force::Settings,
    terminal::output,
    transfer::{self, Side},
};

#[derive(Args)]
#[command(after_help = "Example:\n  jobcell export ID -o bug.job && jobcell replay bug.job")]
pub(crate) struct Export {
    /// The job's id
    id: JobId,

    /// The file to write. The job's files go into a folder beside it, FILE.files
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,

    /// Leave the component and its assets out, as for a case in a project's tests/
    #[arg(long)]
    no_component: bool,
}

impl Export {
    pub(super) async fn run(self, api: &ApiClient, json: bool) -> Result<()> {
        let mut case: Case = api.get(&route(&["jobs", self.id.as_str(), "case"], ())?).await?;
        if let (false, Some(handler), Some(job_type)) =
            (self.no_component, &case.handler, &case.context.job_type)
        {
            case.component = component(api, job_type, &handler.digest).await?;
            if let (Some(_), Some(digest)) = (&case.component, &handler.assets_digest) {
                case.assets = component(api, job_type, digest).await?;
            }
        }
        if !case.files.is_empty() {
            self.download_files(api, &mut case).await?;
        }
        case.format = Some(Case::FORMAT);
        // It holds a customer's data.
        let file = File::options().write(true).create(true).truncate(true).mode(0o600).open(&self.output);
        let text = toml::to_string(&case)?;
        let shown = self.output.display();
        file.and_then(|mut file| file.write_all(text.as_bytes()))
            .with_context(|| format!("cannot write {shown}"))?;

        let is_recorded = case.seed.is_some();
        if json {
            return output::json(
                &json!({ "path": shown.to_string(), "recorded": is_recorded, "component": case.component.is_some() }),
            );
        }
        if !is_recorded {
            output::note(
                "the job has no recording, so random numbers, HTTP replies and state are missing; --record keeps them",
            );
        }
        output::line(format!("wrote {shown}"))
    }

    async fn download_files(&self, api: &ApiClient, case: &mut Case) -> Result<()> {
        let job: wire::Job = api.get(&route(&["jobs", self.id.as_str()], ())?).await?;
        let folder = self.output.with_added_extension("files");
        let made = DirBuilder::new().recursive(true).mode(0o700).create(&folder);
        made.with_context(|| format!("cannot write {}", folder.display()))?;
        for (file, _) in transfer::download(api, &job, Side::Input, &folder).await? {
            let path = Path::new(folder.file_name().unwrap_or_default()).join(&file.name);
            case.files.insert(file.name, CaseFile::Beside { path });
        }
        Ok(())
    }
}

/// `None` if it is gone, or not this token's to read.
async fn component(api: &ApiClient, job_type: &str, digest: &str) -> Result<Option<Blob>> {
    let path = route(&["handlers", job_type, "components", digest], ())?;
    match api.exchange(Method::GET, &path, Bytes::new()).await {
        Ok(component) => Ok(Some(Blob(component))),
        Err(error)
            if Refusal::is(&error, StatusCode::NOT_FOUND) || Refusal::is(&error, StatusCode::FORBIDDEN) =>
        {
            output::note(format!("the component is left out, so replay it with --with: {error}"));
            Ok(None)
        }
        Err(error) => Err(error),
    }
}

#[derive(Args)]
#[command(
    after_help = "It needs no Redis, and sends no request without --live. Like `run`, it exits 1 unless the attempt is done.\n\n\
    Example:\n  jobcell replay bug.job --with . --live"
)]
pub(crate) struct Replay {
    /// The case, as `export` wrote it
    #[arg(value_name = "FILE.job")]
    case: PathBuf,

    /// Run this source, component or project's folder in place of the case's handler
    #[arg(long, value_name = "PATH")]
    with: Option<PathBuf>,

    /// Really send the requests that were not recorded, to the origins that the handler was allowed
    #[arg(long, requires = "with")]
    live: bool,

    /// Allow this origin in place of those. Repeat it for more
    #[arg(long, value_name = "ORIGIN", requires = "live")]
    allow_http: Option<Vec<String>>,

    /// Give it a secret. A recording holds none
    #[arg(long, value_name = "NAME=VALUE", value_parser = super::run::pair, requires = "with")]
    with_secret: Vec<(String, String)>,

    /// Give it this folder as /assets, in place of the case's
    #[arg(long, value_name = "DIR")]
    assets: Option<String>,
}

#[derive(Serialize)]
struct Replayed<'a> {
    #[serde(flatten)]
    report: &'a Report,
    reproduced: bool,
    missing: &'a [String],
}

impl Replay {
    pub(super) async fn run(self, settings: &Settings) -> Result<()> {
        let mut case = offline::read_case(settings, &self.case)?;
        let flags = case.handler.take().map(|handler| HandlerSettings {
            timeout: Some(handler.timeout),
            memory: Some(ByteSize(handler.memory_bytes)),
            allow_http: Some(handler.allow_http),
            allow_state: Some(handler.allow_state),
            allow_children: Some(handler.allow_children),
            allow_steps: Some(handler.allow_steps),
            allow_connection: Some(handler.allow_connection),
            allow_files: Some(handler.disk_bytes.is_some()),
            disk: handler.disk_bytes.map(ByteSize),
            args: Some(handler.args),
            env: Some(handler.env),
            ..HandlerSettings::default()
        });
        let is_run = !(case.journal.is_empty() && case.signals.is_empty() && case.child_results.is_empty());
        let everything = || HandlerSettings {
            allow_steps: Some(is_run),
            allow_http: Some(vec!["*".into()]),
            allow_state: Some(true),
            allow_children: Some(true),
            allow_files: Some(true),
            ..Default::default()
        };
        let flags = flags.unwrap_or_else(everything);
        let flags = HandlerSettings {
            assets: self.assets,
            allow_http: self.allow_http.or(flags.allow_http),
            ..flags
        };
        case.secrets.extend(self.with_secret);
        if flags.allow_steps == Some(true) {
            // A recording has the replies of one attempt of one step.
            case.context.max_attempts = Some(1);
        }
        let setup = Setup::new(settings, &flags, case.assets.take().map(|archive| archive.0))?;
        let limits = setup.limits;
        let guest = match &self.with {
            Some(folder) if folder.is_dir() => {
                let project = Project::open(&std::path::absolute(folder)?)?;
                let job_type = case.context.job_type.as_deref().filter(|_| project.handlers.len() > 1);
                offline::load_file(settings, &project.build_quickly(project.choose(job_type)?)?, &limits)
                    .await?
            }
            Some(file) => offline::load_file(settings, file, &limits).await?,
            None => {
                let absent =
                    || format!("{} holds no component\nhelp: name one with --with FILE", self.case.display());
                offline::load(settings, case.component.take().with_context(absent)?.0, &limits).await?
            }
        };

        let folders = setup.folders()?;
        let attempt = offline::attempt(settings, "replay", &flags);
        let playing = if self.live { Playing::Live } else { Playing::Offline };
        let played = guest.play(&case, attempt, setup.grants()?, folders.as_ref(), playing).await;
        let Played { outcome, output_files, missing, differences, steps } =
            played.context("cannot give the handler the case's files")?;
        let report = Report::new(outcome, steps, &output_files, &limits)?;
        let reproduced = differences.is_empty();
        if settings.json {
            return output::json(&Replayed { report: &report, reproduced, missing: &missing })
                .and(report.verdict());
        }
        missing
            .iter()
            .for_each(|asked| output::note(format!("the handler asked for {asked}, which was not recorded")));
        if self.with.is_some() && !self.live && !missing.is_empty() {
            output::note("to really send such requests, add --live");
        }
        output::note(if reproduced {
            "the attempt ends as the case says"
        } else {
            "the attempt ends differently from the case"
        });
        differences.iter().for_each(output::note);
        report.print()
    }
}
