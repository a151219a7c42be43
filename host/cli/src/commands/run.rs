//! `run`.

use std::{
    ffi::OsString,
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result};
use bytesize::ByteSize;
use clap::Args;
use jobcell_api::wire::HandlerSettings;
use jobcell_sandbox::{
    Access, JobFolders, LocalFile, Offline, Standalone, Surroundings, Verdict,
    replay::{Blob, ChildResult, Signal},
};

use crate::{
    offline::{self, Report, Setup, connections},
    project::manifest::Project,
    settings::in_force::Settings,
    terminal::{
        file_flag::{FileFlags, NamedFile},
        input, output,
        output_folder::Draft,
    },
};

#[derive(Args)]
#[command(
    after_help = "Inside a project, leave the file out: it is built, and runs as its manifest says.\n\n\
    Examples:\n  jobcell run '{\"name\": \"Ada\"}'\n  jobcell run hello.py Ada\n  jobcell run thumbnail.wasm @photo.jpg > small.png\n  \
    jobcell run resize.wasm --file photo.jpg --out sizes"
)]
pub(crate) struct Run {
    /// Source (.py, .js or .ts), or a component
    #[arg(value_name = "FILE", allow_negative_numbers = true)]
    file: Option<OsString>,

    /// The payload itself, @FILE, or - for stdin [default: empty]
    #[arg(allow_negative_numbers = true)]
    payload: Option<OsString>,

    /// Which of the project's job types to run, if it has several
    #[arg(long = "type", value_name = "TYPE")]
    job_type: Option<String>,

    /// How long the attempt may take [default: 30s]
    #[arg(long, value_name = "DUR", value_parser = humantime::parse_duration)]
    timeout: Option<Duration>,

    /// How much memory it may use [default: 128MiB]
    #[arg(long, value_name = "SIZE")]
    memory: Option<ByteSize>,

    /// Let it send requests to this origin. Repeat it for more
    #[arg(long, value_name = "ORIGIN")]
    allow_http: Option<Vec<String>>,

    #[command(flatten)]
    files: FileFlags,

    /// Save what it writes to /out in this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,

    /// How much it may have in /out and /tmp [default: 1GiB]
    #[arg(long, value_name = "SIZE")]
    disk: Option<ByteSize>,

    /// Give it a copy of this folder as /assets
    #[arg(long, value_name = "DIR")]
    assets: Option<String>,

    /// Add this to its command line. Repeat it for more
    #[arg(long = "arg", value_name = "ARG", allow_hyphen_values = true)]
    args: Option<Vec<String>>,

    /// Add this to its environment. Repeat it for more
    #[arg(long, value_name = "NAME=VALUE")]
    env: Option<Vec<String>>,

    /// Give it a config value
    #[arg(long, value_name = "NAME=VALUE", value_parser = pair)]
    with_config: Vec<(String, String)>,

    /// Give it a secret
    #[arg(long, value_name = "NAME=VALUE", value_parser = pair)]
    with_secret: Vec<(String, String)>,

    /// Give it a real database or mail server. What it does there stays done
    #[arg(long, value_name = "NAME=URL")]
    with_connection: Vec<String>,

    /// Run it in one transaction of this connection, which commits only if it succeeds
    #[arg(long, value_name = "NAME")]
    transactional: Option<String>,

    /// Begin with this in the state
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair)]
    with_state: Vec<(String, String)>,

    /// Run it as a job with steps, to its end. Sleeps are skipped, and each step has one attempt
    #[arg(long)]
    allow_steps: bool,

    /// Have this signal there when the run begins
    #[arg(long, value_name = "NAME=PAYLOAD", value_parser = pair)]
    with_signal: Vec<(String, String)>,

    /// Have the children of this type that the run calls return this. Repeat it for further children
    #[arg(long, value_name = "TYPE=RESULT", value_parser = pair)]
    with_child_result: Vec<(String, String)>,
}

pub(super) fn pair(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.into(), value.into())).ok_or("it has no `=`")
}

impl Run {
    pub(super) async fn run(self, settings: &Settings) -> Result<()> {
        let is_handler = |path: &Path| {
            let name = path.to_string_lossy();
            (name.ends_with(".wasm") && !name.starts_with('@'))
                || (input::source_name(path).is_some() && path.is_file())
        };
        let names_file =
            self.payload.is_some() || self.file.as_ref().is_some_and(|it| is_handler(it.as_ref()));
        let project = if names_file { None } else { Project::find()? };
        let (file, payload, job_type, manifest) = match (project, self.file) {
            (None, Some(file)) => {
                let stem = Path::new(&file).file_stem().unwrap_or_default().to_string_lossy().into_owned();
                let job_type = self.job_type.unwrap_or(stem);
                // Nothing is stored, so without a manifest there is nothing to withhold.
                let manifest = HandlerSettings {
                    allow_state: Some(self.transactional.is_none()),
                    allow_children: Some(true),
                    allow_files: Some(true),
                    ..Default::default()
                };
                (file.into(), self.payload, job_type, manifest)
            }
            (project, payload) => {
                let project = project.map_or_else(Project::require, Ok)?;
                let handler = project.choose(self.job_type.as_deref())?;
                (
                    project.build_quickly(handler)?,
                    payload,
                    handler.job_type.to_string(),
                    handler.settings.clone(),
                )
            }
        };
        let flags = HandlerSettings {
            timeout: self.timeout,
            memory: self.memory,
            allow_http: self.allow_http,
            disk: self.disk,
            assets: self.assets,
            args: self.args,
            env: self.env,
            transactional: self.transactional,
            allow_steps: (self.allow_steps
                || !self.with_signal.is_empty()
                || !self.with_child_result.is_empty())
            .then_some(true),
            ..Default::default()
        };
        let flags = flags.over(&manifest)?;
        let setup = Setup::new(settings, &flags, None)?;
        let folders = setup.folders()?;
        give_files(&self.files.files()?, folders.as_ref())?;
        let mut grants = setup.grants()?;
        grants.config.extend(self.with_config);
        grants.secrets.extend(self.with_secret);
        connections::add(&mut grants, &self.with_connection)?;
        let signal = |(name, payload): (_, String)| Signal { name, payload: Blob(payload.into()) };
        let child_result = |(job_type, result): (_, String)| ChildResult {
            job_type,
            result: Some(Blob(result.into())),
            ..Default::default()
        };
        let surroundings = Surroundings {
            standalone: Standalone::new(
                self.with_state.into_iter().map(|(key, value)| (key, value.into())).collect(),
            ),
            signals: self.with_signal.into_iter().map(signal).collect(),
            child_results: self.with_child_result.into_iter().map(child_result).collect(),
            ..Surroundings::default()
        };

        let payload = input::payload(payload, settings.client.payload_limit)?.into();
        let guest = offline::load_file(settings, &file, &grants.limits).await?;
        let grants = Arc::new(grants);
        let mut attempt = offline::attempt(settings, &job_type, &flags);
        attempt.folders = folders.as_ref().map(|folders| folders.path().into());
        let transaction = connections::begin(&grants).await?;
        attempt.transaction = transaction.as_ref().map(|it| it.session.clone());
        if grants.steps == Access::Granted {
            attempt.max_attempts = 1;
        }
        let Offline { outcome, steps, missing } =
            guest.run_offline(attempt, &payload, &grants, surroundings).await?;
        for asked in missing {
            output::note(format!(
                "the run asked for {asked}; --with-signal and --with-child-result give such things"
            ));
        }
        if let Some(transaction) = transaction.filter(|_| matches!(outcome.verdict, Verdict::Done(_))) {
            transaction.commit_without_row().await.context("the job's transaction cannot be committed")?;
        }
        connections::close(&grants).await;

        let done = folders.as_ref().filter(|_| matches!(outcome.verdict, Verdict::Done(_)));
        let written = done.map(JobFolders::output_files).transpose()?.unwrap_or_default();
        let report = Report::new(outcome, steps, &written, &grants.limits)?;
        self.out.iter().try_for_each(|folder| save(&written, folder))?;
        if settings.json { output::json(&report).and(report.verdict()) } else { report.print() }
    }
}

fn give_files(files: &[NamedFile], folders: Option<&JobFolders>) -> Result<()> {
    for NamedFile { name, path, .. } in files {
        let not_allowed = "the handler is not allowed files\nhelp: put `allow_files = true` under [handler] in jobcell.toml";
        let folders = folders.context(not_allowed)?;
        let copied = folders.input_path(name.as_str()).and_then(|target| fs::copy(path, target));
        copied.with_context(|| format!("cannot copy {} into the data directory", path.display()))?;
    }
    Ok(())
}

fn save(written: &[LocalFile], folder: &Path) -> Result<()> {
    for file in written {
        let mut draft = Draft::new(folder, &file.name)?;
        let copied = io::copy(&mut fs::File::open(&file.path)?, draft.file.as_file_mut());
        copied.with_context(|| format!("cannot write {}", draft.path.display()))?;
        draft.finish()?;
    }
    Ok(())
}
