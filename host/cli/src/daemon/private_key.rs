//! The secret key that comes with the private Redis, so that a first secret needs no setting up.

use std::{
    fs,
    io::{self, Write},
    path::PathBuf,
};

use anyhow::{Context, Result};
use jobcell_queue::ClientOptions;

use crate::settings::in_force::{Settings, add_secret_key};

/// Not in Redis's own folder, so that a copy of that gives no secret away.
pub(super) fn path(settings: &Settings) -> Result<PathBuf> {
    Ok(settings.data_directory()?.join("secret-key"))
}

/// Makes one, unless there is one or a key is configured. Only its user can read it.
pub(super) fn create(settings: &Settings) -> Result<()> {
    let path = path(settings)?;
    if settings.client.secret_key.is_some() || path.exists() {
        return Ok(());
    }
    let folder = settings.data_directory()?;
    let write = || {
        let mut draft = tempfile::NamedTempFile::new_in(&folder)?;
        writeln!(draft, "{}", hex::encode(rand::random::<[u8; 32]>()))?;
        draft.as_file().sync_all()?;
        draft.persist(&path)?;
        fs::File::open(&folder)?.sync_all()
    };
    write().with_context(|| format!("cannot write the secret key {}", path.display()))
}

/// A configured key comes first, so that `secret rotate` can move from this key to that one.
pub(super) fn client_options(settings: &Settings) -> Result<ClientOptions> {
    let path = path(settings)?;
    let mut options = settings.client.clone();
    let cannot_read = || format!("cannot read the secret key {}", path.display());
    match fs::read_to_string(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {}
        read => {
            add_secret_key(&mut options, read.with_context(cannot_read)?.parse().with_context(cannot_read)?)
        }
    }
    Ok(options)
}
