//! What an attempt needs around it when there is no daemon.

use std::path::Path;

use anyhow::{Context, Result};
use bytes::Bytes;
use jobcell_api::wire::HandlerSettings;
use jobcell_queue::Policy;
use jobcell_sandbox::{Access, Assets, Attempt, Grants, HttpAccess, JobFolders, Limits, Scratch};

use crate::settings::in_force::Settings;

pub(crate) fn attempt(settings: &Settings, job_type: &str, flags: &HandlerSettings) -> Attempt {
    Attempt {
        id: "local".into(),
        tenant: settings.tenant.clone().unwrap_or_default().as_str().into(),
        job_type: job_type.into(),
        number: 1,
        enqueued_at: Some(jiff::Timestamp::now()),
        info: None,
        traceparent: None,
        folders: None,
        transaction: None,
        run: None,
        max_attempts: flags.max_attempts.unwrap_or(Policy::default().max_attempts),
    }
}

/// What a deploy with some flags would give each attempt.
pub(crate) struct Setup<'a> {
    flags: &'a HandlerSettings,
    pub(crate) limits: Limits,
    scratch: Scratch,
    assets: Option<Assets>,
}

impl<'a> Setup<'a> {
    /// `archive` is for assets that the flags do not name.
    pub(crate) fn new(
        settings: &Settings,
        flags: &'a HandlerSettings,
        archive: Option<Bytes>,
    ) -> Result<Self> {
        flags.check_args_and_env().map_err(anyhow::Error::msg)?;
        let mut limits = settings.limits.attempt.with(flags.timeout, flags.memory)?;
        limits.disk = flags.disk.unwrap_or(limits.disk);
        let scratch = settings.file_options().scratch();
        // It may fail without harm: the next command or daemon tries again.
        let _ = scratch.remove_leftovers();
        let archive = match flags.assets.as_ref().filter(|folder| !folder.is_empty()) {
            Some(folder) => Some(Assets::pack(Path::new(folder), settings.limits.component)?.into()),
            None => archive,
        };
        let assets = archive.map(|archive| Assets::unpack(&archive, &scratch)).transpose()?;
        Ok(Self { flags, limits, scratch, assets })
    }

    pub(crate) fn grants(&self) -> Result<Grants> {
        let flags = self.flags;
        let access = |is_allowed| if is_allowed == Some(true) { Access::Granted } else { Access::NotGranted };
        let origins =
            flags.allow_http.iter().flatten().map(|origin| origin.parse()).collect::<Result<_, _>>()?;
        let transactional = flags.transactional.clone().filter(|name| !name.is_empty());
        Ok(Grants {
            limits: self.limits,
            http: HttpAccess::new(origins, true, None),
            state: access(flags.allow_state),
            children: access(flags.allow_children),
            steps: access(flags.allow_steps),
            connections: flags
                .allow_connection
                .iter()
                .flatten()
                .chain(&transactional)
                .map(|name| (name.clone(), None))
                .collect(),
            transactional,
            files: flags.allow_files == Some(true),
            assets: self.assets.as_ref().map(Assets::folder),
            args: flags.args.clone().unwrap_or_default(),
            env: flags.env.clone().unwrap_or_default(),
            ..Grants::default()
        })
    }

    /// Empty ones, if the handler is allowed files.
    pub(crate) fn folders(&self) -> Result<Option<JobFolders>> {
        let folders = (self.flags.allow_files == Some(true)).then(|| JobFolders::new(&self.scratch));
        folders.transpose().context("cannot make the job's folders in the data directory")
    }
}
