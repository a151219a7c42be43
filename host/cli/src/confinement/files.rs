//! Landlock's rules: which files a process may open, and whom it may signal.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use landlock::{
    ABI, Access, AccessFs, AccessNet, BitFlags, CompatLevel, Compatible, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, RulesetError, Scope, make_bitflags, path_beneath_rules,
};

/// The newest that has been tested. An older kernel enforces the part that it knows.
const NEWEST: ABI = ABI::V9;

const READ: BitFlags<AccessFs> = make_bitflags!(AccessFs::{ReadFile | ReadDir});

/// Without symbolic links, which could mislead a process that is not confined.
const WRITE: BitFlags<AccessFs> =
    make_bitflags!(AccessFs::{WriteFile | Truncate | MakeReg | MakeDir | RemoveFile | RemoveDir | Refer});

/// A folder stands for all that is below it. A file stands for itself, and not for one that replaces it.
#[derive(Default)]
pub(crate) struct Paths {
    pub(crate) writable: BTreeSet<PathBuf>,
    pub(crate) readable: BTreeSet<PathBuf>,
    /// The folders below which it may connect to Unix sockets.
    pub(crate) sockets: BTreeSet<PathBuf>,
}

pub(super) fn confine_daemon(paths: &Paths) -> Result<(), String> {
    enforce(|| {
        refusing(AccessFs::from_all(NEWEST))?
            .create()?
            .add_rules(path_beneath_rules(&paths.writable, READ | WRITE))?
            .add_rules(path_beneath_rules(&paths.readable, READ))?
            .add_rules(path_beneath_rules(&paths.sockets, AccessFs::ResolveUnix))
    })
}

pub(super) fn confine_compiler() -> Result<(), String> {
    enforce(|| refusing(AccessFs::from_all(NEWEST))?.handle_access(AccessNet::from_all(NEWEST))?.create())
}

/// It may read anything, because its program and libraries can be anywhere.
pub(super) fn confine_redis(directory: &Path) -> Result<(), String> {
    enforce(|| {
        refusing(AccessFs::from_write(NEWEST))?
            .create()?
            .add_rules(path_beneath_rules([directory], WRITE | AccessFs::MakeSock))?
            .add_rules(path_beneath_rules(["/dev/null"], AccessFs::WriteFile))
    })
}

fn refusing(access: BitFlags<AccessFs>) -> Result<Ruleset, RulesetError> {
    // Before `Refer`, Landlock refused every move between two folders.
    let ruleset =
        Ruleset::default().set_compatibility(CompatLevel::HardRequirement).handle_access(AccessFs::Refer)?;
    ruleset.set_compatibility(CompatLevel::BestEffort).handle_access(access)?.scope(Scope::from_all(NEWEST))
}

fn enforce(rules: impl FnOnce() -> Result<RulesetCreated, RulesetError>) -> Result<(), String> {
    rules().and_then(RulesetCreated::restrict_self).map(drop).map_err(|error| match error {
        RulesetError::HandleAccesses(_) => "it is too old, or is not enabled".into(),
        error => error.to_string(),
    })
}
