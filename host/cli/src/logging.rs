//! The log, on stderr.

use std::io::{self, IsTerminal};

use anyhow::{Result, anyhow};
use tracing_subscriber::EnvFilter;

#[derive(Clone, Copy, clap::ValueEnum, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum LogFormat {
    Text,
    Json,
}

/// `level` applies to jobcell's own lines; libraries log their warnings only.
pub(crate) fn start(format: LogFormat, level: &str) -> Result<()> {
    let level: tracing::Level = level
        .parse()
        .map_err(|_| anyhow!("{level:?} is not a log level\nhelp: use error, warn, info, debug or trace"))?;
    let filter = EnvFilter::new(format!("{},jobcell={level}", level.min(tracing::Level::WARN)));
    let log = tracing_subscriber::fmt().with_env_filter(filter).with_writer(io::stderr).with_target(false);
    // A log that cannot be written must not take the daemon down with it.
    let log = log.log_internal_errors(false);
    let has_colour =
        io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    match format {
        LogFormat::Text => log.with_ansi(has_colour).init(),
        LogFormat::Json => log.json().flatten_event(true).init(),
    }
    Ok(())
}
