//! The paths that a daemon needs. One that does not exist at its start is left out.

use std::{
    env,
    fs::{self, DirBuilder},
    os::unix::fs::{DirBuilderExt, MetadataExt},
    path::{Path, PathBuf},
};

use anyhow::Result;
use jobcell_queue::internal::UrlPaths;

use super::{private_key, private_redis};
use crate::{confinement::Paths, settings::in_force::Settings};

/// Each may be a link to another disk.
const IN_DATA_DIRECTORY: [&str; 5] = ["", "cache", "files", "redis", "scratch"];

/// Programs such as a DHCP client replace these while the daemon runs.
const REPLACED: [&str; 2] = ["/etc/resolv.conf", "/etc/hosts"];

/// The C library loads modules for name lookups.
const FOR_NAME_LOOKUPS: [&str; 8] = [
    "/etc/nsswitch.conf",
    "/etc/host.conf",
    "/etc/gai.conf",
    "/etc/ld.so.cache",
    "/lib",
    "/lib64",
    "/usr/lib",
    "/usr/lib64",
];

/// Wasmtime asks the first which pages a job has written.
const OTHERS: [&str; 2] = ["/proc/self/pagemap", "/usr/share/zoneinfo"];

/// They name tokens for S3, which are replaced as they expire.
const TOKEN_VARIABLES: [&str; 2] = ["AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"];

pub(crate) fn needed(settings: &Settings) -> Result<Paths> {
    let data = settings.data_directory()?;
    // What first writes there says why it cannot.
    let _ = DirBuilder::new().recursive(true).mode(0o700).create(&data);
    let mut needs =
        Paths { writable: IN_DATA_DIRECTORY.map(|name| data.join(name)).into(), ..Paths::default() };

    needs.readable.extend(FOR_NAME_LOOKUPS.into_iter().chain(OTHERS).map(PathBuf::from));
    needs.readable.extend(REPLACED.into_iter().flat_map(|file| with_replacements(Path::new(file))));
    needs.readable.extend(certificate_authorities());
    needs.readable.extend(TOKEN_VARIABLES.iter().filter_map(|name| folder_of(env::var_os(name)?)));
    // A link may lead elsewhere.
    needs.readable.insert(private_key::path(settings)?);

    let of_wikis = settings.client.mediawiki.iter().map(|wiki| &wiki.redis);
    let of_sources = of_wikis.chain(settings.client.drupal.iter().map(|site| &site.redis)).flatten();
    for paths in of_sources.map(|url| &url.0).chain(&settings.redis).map(|url| UrlPaths::of(url)) {
        needs.readable.extend(paths.tls_files);
        // A rule is tied to a folder, and systemd makes a socket's folder anew at each start of Redis.
        needs.sockets.extend(paths.has_socket.then(|| "/".into()));
    }
    if settings.redis.is_none() {
        needs.sockets.extend([private_redis::directory(settings)?, data]);
    }
    Ok(needs)
}

fn folder_of(file: impl AsRef<Path>) -> Option<PathBuf> {
    Some(std::path::absolute(file).ok()?.parent()?.into())
}

/// The folders in which a file, or what it links to, can be replaced. A container's is a mount, which cannot be.
fn with_replacements(file: &Path) -> Vec<PathBuf> {
    let device = |path: &Path| fs::symlink_metadata(path).map(|it| it.dev()).ok();
    if file.parent().and_then(device) != device(file) {
        return vec![file.into()];
    }
    // What it links to may not have been made yet.
    let target =
        fs::canonicalize(file).or_else(|_| fs::read_link(file).map(|link| file.with_file_name(link)));
    let nearest = |target: PathBuf| target.ancestors().skip(1).find(|it| it.exists())?.canonicalize().ok();
    let of_target = target.ok().and_then(nearest).filter(|folder| folder.parent().is_some());
    folder_of(file).into_iter().chain(of_target).collect()
}

/// The system's folders of them are mostly links to other folders.
fn certificate_authorities() -> Vec<PathBuf> {
    let found = openssl_probe::probe();
    let named = env::var_os("SSL_CERT_DIR").unwrap_or_default();
    let folders = Vec::from_iter(found.cert_dir.into_iter().chain(env::split_paths(&named)));
    let entries = folders.iter().flat_map(fs::read_dir).flatten().flatten();
    let targets = entries.filter_map(|entry| fs::canonicalize(entry.path()).ok());
    // Kubernetes replaces a bundle by changing a link in its folder.
    let bundle = found
        .cert_file
        .iter()
        .flat_map(|file| [Some(file.clone()), folder_of(file).filter(|_| file.is_symlink())]);
    targets.chain(bundle.flatten()).chain(folders.iter().cloned()).collect()
}
