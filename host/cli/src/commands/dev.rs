//! `dev`.

use std::{path::Path, time::Duration};

use anyhow::{Result, ensure};
use jobcell_api::wire::HandlerSettings;
use tokio::time::sleep;

use super::{handlers, logs::Logs, serve::Serve};
use crate::{
    api_client::ApiClient,
    daemon::private_redis,
    project::manifest::{Handler, Project},
    settings::in_force::Settings,
    terminal::output,
};

const LOOK_EVERY: Duration = Duration::from_millis(150);

pub(super) async fn run(settings: &Settings) -> Result<()> {
    // A variable or a config file may well point at production.
    ensure!(
        settings.url.is_none() && (settings.redis.is_none() || settings.is_redis_from_flag),
        "`dev` deploys on every save, so it works only on the private Redis, or one that --redis names\n\
         help: give --redis; or leave out --url, and unset JOBCELL_REDIS and JOBCELL_URL"
    );
    let project = Project::require()?;
    let is_private = settings.redis.is_none();
    if is_private && private_redis::find(settings).await.is_ok() {
        output::note("using the daemon that is running");
        return develop(settings, project).await;
    }
    let started = async {
        while is_private && private_redis::find(settings).await.is_err() {}
        develop(settings, project).await
    };
    tokio::select! {
        served = Serve::run_for_development(settings) => served,
        developed = started => developed,
    }
}

async fn develop(settings: &Settings, project: Project) -> Result<()> {
    let api = ApiClient::connect(settings).await?;
    let logs = Logs { job_type: None, follow: true, limit: 0 };
    tokio::select! {
        printed = logs.run(&api, settings.json) => printed,
        never = deploy_on_save(&api, &project) => match never {},
    }
}

async fn deploy_on_save(api: &ApiClient, project: &Project) -> std::convert::Infallible {
    // A build may write the lock file.
    let look = || project.fingerprint(|name| !["Cargo.lock", "package-lock.json"].contains(&name));
    loop {
        let built = look();
        if let Err(error) = deploy(api, &project.root).await {
            output::note(format!("error: {error:#}"));
        }
        output::note("waiting for a change; Ctrl-C stops");
        // An editor saves in several steps, so wait until the files are still.
        let mut last = built.clone();
        loop {
            sleep(LOOK_EVERY).await;
            if std::mem::replace(&mut last, look()) == last && last != built {
                break;
            }
        }
    }
}

async fn deploy(api: &ApiClient, root: &Path) -> Result<()> {
    let project = Project::open(root)?;
    for handler in project.handlers.clone() {
        let (project, to_build) = (project.clone(), handler.clone());
        let component = tokio::task::spawn_blocking(move || project.build_quickly(&to_build)).await??;
        let Handler { job_type, settings, .. } = handler;
        let flags =
            HandlerSettings { log_all: Some(true), record: Some(settings.reuse != Some(true)), ..settings };
        let reply = handlers::upload(api, &component, &job_type, &Default::default(), &flags).await?;
        output::note(format!(
            "{}; try `jobcell enqueue {job_type} PAYLOAD`",
            handlers::deployed(output::parse(&reply)?)
        ));
    }
    Ok(())
}
