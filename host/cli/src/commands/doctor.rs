//! `doctor`: what is wrong with this machine, its config and its Redis, and how to mend each.

use anyhow::{Result, ensure};
use jobcell_queue::{Client, Daemon, Error, Tenant};
use jobcell_worker::{FileError, FileStore};

use crate::{
    confinement::{LANDLOCK, REQUIREMENTS, SECCOMP},
    daemon::private_redis,
    doctor::{
        connections,
        finding::{Finding, Level},
        machine, redis,
    },
    settings::in_force::Settings,
    terminal::output,
};

pub(crate) async fn run(settings: &Settings) -> Result<()> {
    ensure!(
        settings.url.is_none(),
        "`doctor` examines this machine and Redis itself\nhelp: run it where the daemon runs, with the daemon's config and without --url"
    );
    let mut findings = machine::examine(settings);
    let connected = match &settings.redis {
        Some(url) => settings.connect(url).await.map_err(Into::into),
        None => private_redis::find(settings).await,
    };
    match connected {
        Ok(client) => {
            findings.extend(redis::examine(&client, settings.serve.allow_eviction).await);
            let living = client.living_daemons().await.ok();
            findings.extend(
                [
                    secrets(&client).await,
                    file_store(&client, settings).await,
                    living.as_deref().map(daemons),
                    living.as_deref().and_then(confinement),
                ]
                .into_iter()
                .flatten(),
            );
            findings.extend(connections::examine(&client).await);
        }
        Err(error) => findings.push(Finding::failed("redis", error)),
    }

    for finding in &findings {
        if settings.json {
            output::json(finding)?;
            continue;
        }
        let level = match finding.level {
            Level::Ok => "ok",
            Level::Warning => "WARNING",
            Level::Error => "ERROR",
        };
        let fix = finding.fix.as_ref().map(|fix| format!("\n{:24}fix: {fix}", "")).unwrap_or_default();
        output::line(format!("{level:<9}{:<15}{}{fix}", finding.check, finding.message))?;
    }
    let errors = findings.iter().filter(|finding| finding.level == Level::Error).count();
    ensure!(errors == 0, "found {}", output::count(errors as u64, "error"));
    Ok(())
}

/// `None` if Redis will not say, which its own findings explain.
async fn secrets(client: &Client) -> Option<Finding> {
    let reveal_all = async |tenant: Tenant, job_type| {
        let secrets = tenant.deployment(job_type).await?.map(|it| it.variables.secrets).unwrap_or_default();
        secrets.iter().try_for_each(|(name, secret)| tenant.reveal(job_type, name, secret).map(drop))
    };
    let queues = client.queues().await.ok()?;
    for name in queues.iter().map(|queue| queue.name()) {
        if let Err(error @ (Error::NoSecretKey | Error::WrongSecretKey { .. } | Error::Damaged { .. })) =
            reveal_all(client.tenant_named(name.tenant.clone()), &name.job_type).await
        {
            return Some(Finding::failed("secrets", anyhow::Error::from(error).context(name.to_string())));
        }
    }
    for (tenant, _) in client.tenants().await.ok()? {
        if let Err(error @ (Error::NoSecretKey | Error::WrongSecretKey { .. } | Error::Damaged { .. })) =
            tenant.check_tenant_secrets().await
        {
            return Some(Finding::failed(
                "secrets",
                anyhow::Error::from(error).context(tenant.name().to_string()),
            ));
        }
    }
    Some(Finding::ok("secrets", "every stored secret can be read"))
}

async fn file_store(client: &Client, settings: &Settings) -> Option<Finding> {
    let store = FileStore::new(client.clone(), settings.file_options());
    Some(match store.check().await {
        Ok(()) => Finding::ok("file-store", format!("it is {}", store.place())),
        Err(FileError::Queue(_)) => return None,
        Err(error @ FileError::OtherStore { .. }) => {
            let mut finding =
                Finding::failed("file-store", anyhow::Error::from(error).context(store.place()));
            let key = client.file_store_key();
            finding.fix =
                finding.fix.map(|fix| format!("{fix}; if that store is lost for good, delete the key {key}"));
            finding
        }
        Err(error) => Finding::failed("file-store", anyhow::Error::from(error).context(store.place())),
    })
}

fn daemons(living: &[Daemon]) -> Finding {
    match living.iter().find(|daemon| {
        daemon.obstacle.is_some() || daemon.file_problem.is_some() || !daemon.broken.is_empty()
    }) {
        Some(daemon) => Finding::warning(
            "daemons",
            format!("the one on {} has a problem", daemon.host),
            "`jobcell daemons` says which",
        ),
        None if living.is_empty() => Finding::warning("daemons", "none is running", "start `jobcell serve`"),
        None => Finding::ok("daemons", format!("{} running", living.len())),
    }
}

/// `None` if no daemon is running. Only a daemon knows what its kernel and its container have granted it.
fn confinement(living: &[Daemon]) -> Option<Finding> {
    let weakest = living.iter().min_by_key(|daemon| daemon.confinement.len())?;
    let lacking = Vec::from_iter(
        [SECCOMP, LANDLOCK].into_iter().filter(|name| !weakest.confinement.contains(&name.to_string())),
    );
    Some(match lacking.is_empty() {
        true => Finding::ok("confinement", format!("{SECCOMP} and {LANDLOCK} are in force in every daemon")),
        false => Finding::warning(
            "confinement",
            format!("process {} on {} runs without {}", weakest.pid, weakest.host, lacking.join(" and ")),
            format!("start it with `serve`, without --unconfined; {REQUIREMENTS}"),
        ),
    })
}
