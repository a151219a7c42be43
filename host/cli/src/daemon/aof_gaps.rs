//! Mends the append-only file of the private Redis after a full disk.
//!
//! Redis 7 and Valkey cut a write off that did not fit, and then go on from where it had ended. That leaves zeros
//! between two commands, at which they refuse to load. Nothing is missing, but their own repair drops all that follows.

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader, BufWriter, Read, Write},
    path::Path,
};

use tempfile::NamedTempFile;

/// Returns whether there was a gap. Redis must not be running.
pub(super) fn remove(redis_directory: &Path) -> io::Result<bool> {
    let folder = redis_directory.join("appendonlydir");
    let files = fs::read_dir(&folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut had_gaps = false;
    for file in files.filter(|path| path.to_string_lossy().ends_with(".incr.aof")) {
        if copy_without_gaps(BufReader::new(File::open(&file)?), io::sink())? {
            let mended = NamedTempFile::new_in(&folder)?;
            copy_without_gaps(BufReader::new(File::open(&file)?), BufWriter::new(&mended))?;
            mended.as_file().sync_all()?;
            mended.persist(&file)?;
            had_gaps = true;
        }
    }
    Ok(had_gaps)
}

/// A command is a line `*COUNT`, and for each argument a line `$LENGTH` and its bytes.
fn copy_without_gaps(mut from: impl BufRead, mut to: impl Write) -> io::Result<bool> {
    let (mut line, mut had_gaps) = (Vec::new(), false);
    while from.read_until(b'\n', &mut line)? > 0 {
        let (gap, rest) = line.split_at(line.iter().take_while(|&&byte| byte == 0).count());
        let is_between_commands = matches!(rest.first(), None | Some(b'*'));
        had_gaps |= is_between_commands && !gap.is_empty();
        to.write_all(if is_between_commands { rest } else { &line })?;
        let length =
            line.strip_prefix(b"$").and_then(|digits| str::from_utf8(digits).ok()?.trim().parse().ok());
        io::copy(&mut from.by_ref().take(length.map_or(0, |length: u64| length.saturating_add(2))), &mut to)?;
        line.clear();
    }
    to.flush().map(|()| had_gaps)
}

#[cfg(test)]
mod tests {
    #[test]
    fn zeros_go_from_between_commands_and_stay_in_arguments() {
        let command = "*2\r\n$3\r\nGET\r\n$7\r\n\0\0*\n\0*1\r\n";
        for (given, had_gaps) in [(command.repeat(2), false), (format!("\0{command}\0\0{command}\0"), true)] {
            let mut copy = Vec::new();
            assert_eq!(super::copy_without_gaps(given.as_bytes(), &mut copy).unwrap(), had_gaps);
            assert_eq!(copy, command.repeat(2).as_bytes());
        }
    }
}
