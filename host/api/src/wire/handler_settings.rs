//! The settings of a handler. The flags of `deploy`, the manifest's `[handler]`, the query parameters, OpenAPI and
//! `handler show` all come from here.

use std::{str::FromStr, time::Duration};

use bytesize::ByteSize;
use humantime::parse_duration;
use jobcell_queue::{Handler, Rate, internal::check_secret_prefix};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::IntoParams;

use super::{json_text, limit::Limit};

/// They travel in a query string.
const MAX_ARGS_AND_ENV_BYTES: usize = 8192;

#[derive(Debug, Clone, Default, clap::Args, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default, deny_unknown_fields)]
pub struct HandlerSettings {
    /// How long an attempt may take [default: 30s]
    #[arg(long, value_name = "DUR", value_parser = parse_duration)]
    #[serde(with = "humantime_serde")]
    #[param(value_type = Option<String>)]
    pub timeout: Option<Duration>,

    /// How much memory an attempt may use [default: 128MiB]
    #[arg(long, value_name = "SIZE")]
    #[serde(serialize_with = "exact_size")]
    #[param(value_type = Option<String>)]
    pub memory: Option<ByteSize>,

    /// Let it send requests to these origins, such as https://api.example.com, with commas between
    #[arg(long, value_name = "ORIGIN")]
    #[serde(with = "comma_separated")]
    #[param(value_type = Option<String>)]
    pub allow_http: Option<Vec<String>>,

    /// Let it use its tenant's state
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    pub allow_state: Option<bool>,

    /// Let it enqueue child jobs
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    pub allow_children: Option<bool>,

    /// Let it have durable steps, sleep, wait for signals and call other jobs. Its jobs are then runs
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    pub allow_steps: Option<bool>,

    /// Let it read those of its tenant's secrets whose names begin with this. Put commas between several, or give * for all
    #[arg(long, value_name = "PREFIX", value_delimiter = ',')]
    #[serde(with = "comma_separated")]
    #[param(value_type = Option<String>)]
    pub allow_secrets: Option<Vec<String>>,

    /// Let it use these connections to databases and mail servers, with commas between
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    #[serde(with = "comma_separated")]
    #[param(value_type = Option<String>)]
    pub allow_connection: Option<Vec<String>>,

    /// Make each attempt one transaction in this connection's database, so that its effects there happen exactly once
    #[arg(long, value_name = "NAME")]
    pub transactional: Option<String>,

    /// Give it its job's files in /in, and let it write to /out and /tmp
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    pub allow_files: Option<bool>,

    /// How much an attempt may have in /out and /tmp [default: 1GiB]
    #[arg(long, value_name = "SIZE")]
    #[serde(serialize_with = "exact_size")]
    #[param(value_type = Option<String>)]
    pub disk: Option<ByteSize>,

    /// Give it a copy of this folder as /assets. Over HTTP, this is the digest from POST /v1/assets
    #[arg(long, value_name = "DIR")]
    pub assets: Option<String>,

    /// Add this to its command line. Repeat it for more. Over HTTP, this is a list in JSON
    #[arg(long = "arg", value_name = "ARG", allow_hyphen_values = true)]
    #[serde(with = "json_text", alias = "arg")]
    #[param(value_type = Option<String>)]
    pub args: Option<Vec<String>>,

    /// Add this to its environment. Repeat it for more. Over HTTP, this is a list in JSON
    #[arg(long, value_name = "NAME=VALUE")]
    #[serde(with = "json_text")]
    #[param(value_type = Option<String>)]
    pub env: Option<Vec<String>>,

    /// Keep its instances between jobs. That is faster, but a job can see what an earlier one left
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    pub reuse: Option<bool>,

    /// Record its failed attempts, for `export` and `replay`
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    pub record: Option<bool>,

    /// Have `logs` show every attempt, and not only those that print or fail
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    pub log_all: Option<bool>,

    /// Give it MediaWiki's and Drupal's jobs in PHP's own serialization, not as JSON
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    pub raw_php: Option<bool>,

    /// Attempts before a job is abandoned [default: 5]
    #[arg(long, value_name = "N")]
    pub max_attempts: Option<u32>,

    /// The delay before the first retry; it doubles with each further one [default: 1s]
    #[arg(long, value_name = "DUR", value_parser = parse_duration)]
    #[serde(with = "humantime_serde")]
    #[param(value_type = Option<String>)]
    pub backoff: Option<Duration>,

    /// Where the doubling stops [default: 1h]
    #[arg(long, value_name = "DUR", value_parser = parse_duration)]
    #[serde(with = "humantime_serde")]
    #[param(value_type = Option<String>)]
    pub max_backoff: Option<Duration>,

    /// How many of its jobs may run at once over all daemons, or `none` [default: none]
    #[arg(long, value_name = "N")]
    #[param(value_type = Option<String>)]
    pub concurrency: Option<Limit<u32>>,

    /// How many may start in any one period over all daemons, such as 100/1m, or `none` [default: none]
    #[arg(long, value_name = "N/DUR")]
    #[param(value_type = Option<String>)]
    pub rate: Option<Limit<Rate>>,

    /// How many jobs with the same order key may run at once. Above 1 they start in order, and overlap; `none` is the default [default: 1]
    #[arg(long, value_name = "N")]
    #[param(value_type = Option<String>)]
    pub key_concurrency: Option<Limit<u32>>,

    /// How many jobs with the same order key may start in any one period, or `none` [default: none]
    #[arg(long, value_name = "N/DUR")]
    #[param(value_type = Option<String>)]
    pub key_rate: Option<Limit<Rate>>,

    /// Abandon a job that snoozes when it is older than this [default: 30d]
    #[arg(long, value_name = "DUR", value_parser = parse_duration)]
    #[serde(with = "humantime_serde")]
    #[param(value_type = Option<String>)]
    pub max_snooze_age: Option<Duration>,

    /// How many results to keep [default: 1000]
    #[arg(long, value_name = "N")]
    pub keep_results: Option<u32>,

    /// How long to keep a result [default: 1d]
    #[arg(long, value_name = "DUR", value_parser = parse_duration)]
    #[serde(with = "humantime_serde")]
    #[param(value_type = Option<String>)]
    pub keep_results_for: Option<Duration>,

    /// Keep a job's payload with its result
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    pub keep_payloads: Option<bool>,

    /// Enqueue a job of this type for each job that is abandoned. An empty text ends that
    #[arg(long, value_name = "TYPE")]
    pub on_abandoned: Option<String>,

    /// Enqueue a job of this type when a canary rolls itself back. An empty text ends that
    #[arg(long, value_name = "TYPE")]
    pub on_rollback: Option<String>,

    /// How long to keep an abandoned job [default: 7d]
    #[arg(long, value_name = "DUR", value_parser = parse_duration)]
    #[serde(with = "humantime_serde")]
    #[param(value_type = Option<String>)]
    pub keep_abandoned_for: Option<Duration>,
}

impl HandlerSettings {
    /// These, and the manifest's where none is given.
    pub fn over(&self, manifest: &Self) -> serde_json::Result<Self> {
        let mut merged = manifest.given()?;
        merged.extend(self.given()?);
        serde_json::from_value(merged.into())
    }

    /// Whether it gives nothing but a concurrency or a rate.
    pub(crate) fn has_only_limits(&self) -> bool {
        self.given().is_ok_and(|given| {
            given.keys().all(|name| name.ends_with("concurrency") || name.ends_with("rate"))
        })
    }

    fn given(&self) -> serde_json::Result<Map<String, Value>> {
        let mut fields: Map<_, _> = serde_json::from_value(serde_json::to_value(self)?)?;
        fields.retain(|_, value| !value.is_null());
        Ok(fields)
    }

    /// Changes what is given, and checks only its form. No field is left out of the pattern, so none can be forgotten.
    pub(crate) fn apply_to(&self, handler: &mut Handler) -> jobcell_queue::Result<()> {
        let Self {
            timeout,
            memory,
            allow_http,
            allow_state,
            allow_children,
            allow_steps,
            allow_secrets,
            allow_connection,
            transactional,
            allow_files,
            disk,
            assets,
            args,
            env,
            reuse,
            record,
            log_all,
            raw_php,
            max_attempts,
            backoff,
            max_backoff,
            concurrency,
            rate,
            key_concurrency,
            key_rate,
            max_snooze_age,
            keep_results,
            keep_results_for,
            keep_payloads,
            on_abandoned,
            on_rollback,
            keep_abandoned_for,
        } = self.clone();
        set(&mut handler.timeout, timeout);
        set(&mut handler.memory_bytes, memory.map(|size| size.as_u64()));
        set(&mut handler.allow_http, allow_http);
        set(&mut handler.allow_state, allow_state);
        set(&mut handler.allow_children, allow_children);
        set(&mut handler.allow_steps, allow_steps);
        allow_secrets
            .iter()
            .flatten()
            .try_for_each(|prefix| check_secret_prefix(prefix.trim_end_matches('*')))?;
        set(&mut handler.allow_secrets, allow_secrets);
        set(&mut handler.allow_connection, allow_connection);
        set(&mut handler.transactional, transactional.map(|name| Some(name).filter(|name| !name.is_empty())));
        set(&mut handler.allow_files, allow_files);
        set(&mut handler.disk_bytes, disk.map(|size| Some(size.as_u64())));
        set(&mut handler.args, args);
        set(&mut handler.env, env);
        set(&mut handler.reuse, reuse);
        set(&mut handler.record, record);
        set(&mut handler.log_all, log_all);
        set(&mut handler.policy.raw_php, raw_php);
        set(&mut handler.policy.max_attempts, max_attempts);
        set(&mut handler.policy.backoff, backoff);
        set(&mut handler.policy.max_backoff, max_backoff);
        set(&mut handler.policy.max_snooze_age, max_snooze_age);
        set(&mut handler.policy.keep_results, keep_results);
        set(&mut handler.policy.keep_results_for, keep_results_for);
        set(&mut handler.policy.keep_payloads, keep_payloads);
        set(&mut handler.policy.keep_abandoned_for, keep_abandoned_for);
        set(&mut handler.on_abandoned, parse_unless_empty(on_abandoned)?);
        set(&mut handler.on_rollback, parse_unless_empty(on_rollback)?);

        set(&mut handler.policy.concurrency, concurrency.map(|Limit(limit)| limit));
        set(&mut handler.policy.rate, rate.map(|Limit(limit)| limit));
        set(
            &mut handler.policy.key_concurrency,
            key_concurrency.map(|Limit(jobs)| jobs.filter(|&jobs| jobs != 1)),
        );
        set(&mut handler.policy.key_rate, key_rate.map(|Limit(limit)| limit));
        set(&mut handler.assets, parse_unless_empty(assets)?);
        Ok(())
    }

    /// Refuses a command line or an environment that a program could not be given.
    pub fn check_args_and_env(&self) -> Result<(), String> {
        let all = || self.args.iter().chain(&self.env).flatten();
        if all().map(|text| text.len() + 1).sum::<usize>() > MAX_ARGS_AND_ENV_BYTES
            || all().any(|it| it.contains('\0'))
        {
            return Err(format!(
                "the arguments and the environment have over {MAX_ARGS_AND_ENV_BYTES} bytes, or a NUL\n\
                 help: put long text into a file, and give its folder with --assets"
            ));
        }
        let is_valid = |pair: &&String| pair.find('=') > Some(0) && !pair.starts_with("JOBCELL_");
        match self.env.iter().flatten().find(|pair| !is_valid(pair)) {
            Some(pair) => Err(format!(
                "`{pair:.80}` cannot be in the environment\nhelp: give NAME=VALUE, with a name that does not begin with JOBCELL_"
            )),
            None => Ok(()),
        }
    }
}

fn set<T>(field: &mut T, given: Option<T>) {
    if let Some(value) = given {
        *field = value;
    }
}

/// An empty text takes the setting away.
fn parse_unless_empty<T: FromStr>(given: Option<String>) -> Result<Option<Option<T>>, T::Err> {
    given.map(|text| (!text.is_empty()).then(|| text.parse()).transpose()).transpose()
}

/// A size's own form is rounded.
fn exact_size<S: serde::Serializer>(size: &Option<ByteSize>, serializer: S) -> Result<S::Ok, S::Error> {
    size.map(|size| size.as_u64()).serialize(serializer)
}

/// A query string has no lists, so there a list is one text with commas.
mod comma_separated {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a list of texts")]
    enum Written {
        List(Vec<String>),
        Text(String),
    }

    pub(super) fn serialize<S: Serializer>(
        list: &Option<Vec<String>>,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        list.as_ref().map(|list| list.join(",")).serialize(serializer)
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Option<Vec<String>>, D::Error> {
        Ok(Some(match Written::deserialize(deserializer)? {
            Written::List(list) => list,
            Written::Text(text) => {
                text.split(',').map(str::trim).filter(|item| !item.is_empty()).map(String::from).collect()
            }
        }))
    }
}
