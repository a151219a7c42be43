//! Reads payloads and files, within a limit.

use std::{
    ffi::{OsStr, OsString},
    fs::{self, File},
    io::{self, IsTerminal, Read},
    os::unix::{
        ffi::{OsStrExt, OsStringExt},
        fs::FileTypeExt,
    },
    path::Path,
};

use anyhow::{Result, anyhow, ensure};
use bytesize::ByteSize;
use jobcell_sandbox::{Language, Source};

use super::output;

pub(crate) fn payload(argument: Option<OsString>, limit: ByteSize) -> Result<Vec<u8>> {
    if argument.is_none() && fs::metadata("/dev/stdin").is_ok_and(|stdin| stdin.file_type().is_fifo()) {
        output::note("the payload is empty; to read it from the pipe, give - as the payload");
    }
    self::argument(argument.unwrap_or_default(), limit, "payload")
}

/// The argument itself, the file that `@FILE` names, or stdin for `-`. The bytes are never changed.
pub(crate) fn argument(argument: OsString, limit: ByteSize, what: &str) -> Result<Vec<u8>> {
    let argument = argument.into_vec();
    match argument.as_slice() {
        b"-" => read(io::stdin(), limit, what, "stdin"),
        [b'@', path @ ..] => {
            let path = Path::new(OsStr::from_bytes(path));
            let file = open(path, what)
                .map_err(|error| anyhow!("{error}; text that begins with @ can go through stdin, as -"))?;
            read(file, limit, what, &path.display().to_string())
        }
        text => read(text, limit, what, "the command line"),
    }
}

pub(crate) fn stdin(limit: ByteSize, what: &str) -> Result<Vec<u8>> {
    if io::stdin().is_terminal() {
        output::note(format!("paste the {what}, and then press Enter and Ctrl-D"));
    }
    read(io::stdin(), limit, what, "stdin")
}

pub(crate) fn read_file(path: &Path, limit: ByteSize, what: &str) -> Result<Vec<u8>> {
    read(open(path, what)?, limit, what, &path.display().to_string())
}

/// Its name, if the file is source.
pub(crate) fn source_name(path: &Path) -> Option<String> {
    let name = path.file_name()?.to_string_lossy();
    Language::of_file(&name).map(|_| name.into())
}

pub(crate) fn read_source(path: &Path) -> Result<Vec<u8>> {
    let size = fs::metadata(path).map_or(0, |file| file.len());
    ensure!(
        size <= Source::LIMIT.as_u64(),
        "the source {} is over the limit of {}\nhelp: put its data into --assets, or use a project",
        path.display(),
        Source::LIMIT
    );
    read_file(path, Source::LIMIT, "source")
}

pub(crate) fn open(path: &Path, what: &str) -> Result<File> {
    File::open(path)
        .map_err(|error| anyhow!("cannot open the {what} {}: {error}\nhelp: check the path", path.display()))
}

fn read(source: impl Read, limit: ByteSize, what: &str, name: &str) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = source.take(limit.as_u64() + 1).read_to_end(&mut bytes);
    read.map_err(|error| {
        anyhow!("cannot read the {what} from {name}: {error}\nhelp: name a file that you can read")
    })?;
    ensure!(
        bytes.len() as u64 <= limit.as_u64(),
        "the {what} from {name} is over the limit of {limit}\nhelp: make it smaller, or see [limits] in docs/reference/configuration.md"
    );
    Ok(bytes)
}
