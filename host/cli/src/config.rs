//! The config file.

use std::{
    ops::Range,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, anyhow, ensure};
use bytesize::ByteSize;
use jobcell_queue::{DrupalOptions, MediaWikiOptions, TenantName};
use serde::Deserialize;

use crate::{commands::serve::ServeSettings, input};

const MAX_FILE: ByteSize = ByteSize::mib(1);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Config {
    pub(crate) redis: Option<String>,
    pub(crate) url: Option<String>,
    pub(crate) token: Option<String>,
    pub(crate) data: Option<PathBuf>,
    pub(crate) tenant: Option<TenantName>,
    pub(crate) secret_key: Option<String>,
    pub(crate) prefix: Option<String>,
    pub(crate) serve: ServeSettings,
    pub(crate) limits: LimitsConfig,
    pub(crate) mediawiki: Vec<MediaWikiOptions>,
    pub(crate) drupal: Vec<DrupalOptions>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct LimitsConfig {
    pub(crate) payload: Option<ByteSize>,
    pub(crate) component: Option<ByteSize>,
    pub(crate) result: Option<ByteSize>,
    pub(crate) log: Option<ByteSize>,
    #[serde(with = "humantime_serde")]
    pub(crate) idempotency_window: Option<Duration>,
    #[serde(with = "humantime_serde")]
    pub(crate) compile_time: Option<Duration>,
}

impl Config {
    pub(crate) fn load(path: &Path) -> Result<Self> {
        let bytes = input::read_file(path, MAX_FILE, "config file")?;
        let name = path.display();
        let text = String::from_utf8(bytes).map_err(|error| {
            let line = line_at(error.as_bytes(), error.utf8_error().valid_up_to());
            anyhow!("{name}, line {line}: this is not UTF-8 text\nhelp: save the file as UTF-8")
        })?;
        // The parser's own message quotes the line, which may hold a password.
        let mut config: Self = toml::from_str(&text).map_err(|error| {
            let line = line_at(text.as_bytes(), error.span().map_or(0, |Range { start, .. }| start));
            let is_mistyped =
                text.lines().nth(line - 1).is_some_and(|it| it.contains(['\u{a0}', '“', '”', '‘', '’']));
            let help = if is_mistyped {
                "the line has a no-break space or curly quotes; type plain ones"
            } else {
                "docs/configuration.md lists the settings; durations and sizes read \"30s\" and \"64MiB\""
            };
            anyhow!("{name}, line {line}: {}\nhelp: {help}", error.message())
        })?;
        config.limits.validate().with_context(|| name.to_string())?;
        config.data = config.data.map(|data| match (data.strip_prefix("~"), std::env::home_dir()) {
            (Ok(in_home), Some(home)) => home.join(in_home),
            _ => path.parent().unwrap_or(path).join(data),
        });
        Ok(config)
    }
}

fn line_at(text: &[u8], offset: usize) -> usize {
    1 + text.iter().take(offset).filter(|&&byte| byte == b'\n').count()
}

impl LimitsConfig {
    fn validate(&self) -> Result<()> {
        let large = ByteSize::mib(256);
        for (name, value, most) in [
            ("payload", self.payload, large),
            ("component", self.component, large),
            ("result", self.result, large),
            ("log", self.log, ByteSize::mib(1)),
        ] {
            ensure!(
                value.is_none_or(|value| value <= most),
                "`{name}` under [limits] is too large\nhelp: use at most {most}"
            );
        }
        Ok(())
    }
}
