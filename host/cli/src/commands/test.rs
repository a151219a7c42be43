//! `test`.

use std::{
    collections::{HashMap, hash_map::Entry},
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use clap::Args;
use jiff::Timestamp;
use jobcell_sandbox::{Attempt, Guest, Played, Playing, replay::Case};
use serde_json::json;

use crate::{
    offline::{self, Report, Setup},
    project::manifest::{Handler, Project},
    settings::in_force::Settings,
    terminal::output,
};

#[derive(Args)]
#[command(
    after_help = "No request leaves the machine: a case scripts the replies. A run's case is run again with a crash after each step.\n\nExample:\n  jobcell test tests/greets.job"
)]
pub(crate) struct Test {
    /// The cases to run [default: every tests/*.job and tests/TYPE/*.job]
    #[arg(value_name = "FILE.job")]
    cases: Vec<PathBuf>,
}

impl Test {
    pub(super) async fn run(self, settings: &Settings) -> Result<()> {
        let project = Project::require()?;
        let paths = if self.cases.is_empty() { cases_of(&project)? } else { self.cases };
        let cases =
            paths.iter().map(|path| offline::read_case(settings, path)).collect::<Result<Vec<_>>>()?;

        let (mut failed, mut loaded) = (0, HashMap::new());
        for (path, case) in paths.iter().zip(cases) {
            let handler = handler_for(&project, path, &case)?;
            let (setup, guest) = match loaded.entry(handler.job_type.as_str()) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => {
                    let setup = Setup::new(settings, &handler.settings, None)?;
                    let guest =
                        offline::load_file(settings, &project.build_quickly(handler)?, &setup.limits).await?;
                    new.insert((setup, guest))
                }
            };
            let name = path.strip_prefix(&project.root).unwrap_or(path).display();
            let case = Case { started_at: case.started_at.or(Some(Timestamp::now())), ..case };
            let attempt = offline::attempt(settings, handler.job_type.as_str(), &handler.settings);
            let play = async |playing| {
                let played = play(guest, setup, &case, attempt.clone(), playing).await;
                played.with_context(|| format!("cannot run {name}"))
            };
            let (mut report, mut differences) = play(Playing::Offline).await?;
            if differences.is_empty() && handler.settings.allow_steps == Some(true) {
                let (after_crashes, mut found) = play(Playing::Crashing).await?;
                found.extend(report.difference(&after_crashes).filter(|_| found.is_empty()));
                differences.extend(found.iter().map(|it| format!("with a crash after each step: {it}")));
                report = if differences.is_empty() { report } else { after_crashes };
            }
            failed += u64::from(!differences.is_empty());
            if settings.json {
                output::json(
                    &json!({ "case": name.to_string(), "passed": differences.is_empty(), "differences": differences, "attempt": report }),
                )?;
            } else if differences.is_empty() {
                output::line(format!("ok      {name}"))?;
            } else {
                let reasons = differences.into_iter().chain(report.problem).collect::<Vec<_>>().join("\n");
                output::line(format!("FAILED  {name}\n        {}", reasons.replace('\n', "\n        ")))?;
            }
        }
        let all = output::count(paths.len() as u64, "case");
        ensure!(failed == 0, "{failed} of {all} failed");
        output::note(format!("{all} passed"));
        Ok(())
    }
}

/// Also returns how that differs from what the case expects.
async fn play(
    guest: &Guest,
    setup: &Setup<'_>,
    case: &Case,
    attempt: Attempt,
    playing: Playing,
) -> Result<(Report, Vec<String>)> {
    let folders = setup.folders()?;
    let played = guest.play(case, attempt, setup.grants()?, folders.as_ref(), playing).await;
    let Played { outcome, output_files, missing, differences, steps } =
        played.context("cannot give the handler its files")?;
    let missing =
        missing.iter().map(|asked| format!("the handler asked for {asked}, which the case does not have"));
    Ok((Report::new(outcome, steps, &output_files, &setup.limits)?, missing.chain(differences).collect()))
}

/// By the case's own type, or else by its folder.
fn handler_for<'a>(project: &'a Project, path: &Path, case: &Case) -> Result<&'a Handler> {
    let folder = path.parent().and_then(Path::file_name).and_then(|name| name.to_str());
    let named = [case.context.job_type.as_deref(), folder]
        .into_iter()
        .flatten()
        .find_map(|it| project.handler_of(it));
    named.or(project.choose(None).ok()).with_context(|| {
        let help = "put it into tests/TYPE/, or give it `context.type`";
        format!("{} names none of the project's job types\nhelp: {help}", path.display())
    })
}

fn cases_of(project: &Project) -> Result<Vec<PathBuf>> {
    let folder = project.root.join("tests");
    let of_types = project
        .handlers
        .iter()
        .filter(|_| project.handlers.len() > 1)
        .map(|it| folder.join(it.job_type.as_str()));
    let entries = of_types.chain([folder.clone()]).flat_map(fs::read_dir).flatten();
    let files = entries.flatten().map(|entry| entry.path());
    // macOS and editors leave hidden files of the same extension.
    let is_case = |path: &PathBuf| {
        path.file_name()
            .map(|it| it.to_string_lossy())
            .is_some_and(|it| it.ends_with(".job") && !it.starts_with('.'))
    };
    let mut cases: Vec<_> = files.filter(is_case).collect();
    cases.sort();
    ensure!(
        !cases.is_empty(),
        "{} has no .job file\nhelp: docs/handlers/testing.md shows how to write a case",
        folder.display()
    );
    Ok(cases)
}
