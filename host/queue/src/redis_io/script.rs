//! The scripts in `lua/`: joining each with its includes, and calling it.

use std::sync::OnceLock;

use redis::{
    Cmd, ErrorKind, FromRedisValue, RedisResult, ServerErrorKind, ToRedisArgs, aio::MultiplexedConnection,
};
use sha1::{Digest, Sha1};

macro_rules! sources {
    ($($name:literal,)*) => { &[$(($name, include_str!(concat!("../../lua/", $name, ".lua"))),)*] };
}

const SOURCES: &[(&str, &str)] = sources![
    "include/args",
    "include/clock",
    "include/failures",
    "include/maxmemory",
    "include/receipt",
    "native/attention",
    "native/check",
    "native/count",
    "native/delete",
    "native/deploy",
    "native/enqueue",
    "native/exchange",
    "native/housekeep",
    "native/include/claim",
    "native/include/index",
    "native/include/jobs",
    "native/include/keys",
    "native/include/leases",
    "native/include/memos",
    "native/include/partition",
    "native/include/policy",
    "native/include/prelude",
    "native/include/results",
    "native/include/settle",
    "native/inspect",
    "native/list",
    "native/pending",
    "native/register",
    "native/renew",
    "native/retry",
];

fn source(name: &str) -> Option<&'static str> {
    SOURCES.iter().find(|(known, _)| *known == name).map(|(_, source)| *source)
}

/// A script, by its path under `lua/`.
pub(crate) struct Script {
    name: &'static str,
    bundled: OnceLock<Bundled>,
}

struct Bundled {
    text: String,
    sha1: String,
}

impl Script {
    pub(crate) const fn new(name: &'static str) -> Self {
        Self { name, bundled: OnceLock::new() }
    }

    /// Begins a call. `queue` and `channel` are the two arguments that every script takes first.
    pub(crate) fn call(
        &'static self,
        keys: &[String],
        own_keys: &[String],
        queue: &str,
        channel: &str,
    ) -> Call {
        let bundled = self.bundled.get_or_init(|| {
            let text = bundle(self.name);
            Bundled { sha1: hex::encode(Sha1::digest(&text)), text }
        });
        let mut command = Cmd::with_capacity(64, 2048);
        command.arg("EVALSHA").arg(&bundled.sha1).arg(keys.len() + own_keys.len());
        command.arg(keys).arg(own_keys).arg(queue).arg(channel);
        Call { text: &bundled.text, command }
    }
}

/// A script with its keys and arguments.
pub(crate) struct Call {
    text: &'static str,
    command: Cmd,
}

impl Call {
    pub(crate) fn arg(&mut self, argument: impl ToRedisArgs) -> &mut Self {
        self.command.arg(argument);
        self
    }

    /// Loads the script if the server has forgotten it, as it does at a restart.
    pub(super) async fn send<T: FromRedisValue>(&self, socket: &mut MultiplexedConnection) -> RedisResult<T> {
        match self.command.query_async(socket).await {
            Err(error) if error.kind() == ErrorKind::Server(ServerErrorKind::NoScript) => {
                redis::cmd("SCRIPT").arg("LOAD").arg(self.text).exec_async(socket).await?;
                self.command.query_async(socket).await
            }
            reply => reply,
        }
    }
}

/// Redis has no `require`, so each module that a script needs is put before it, once. The prelude of the
/// script's folder, if it has one, goes before everything.
fn bundle(name: &'static str) -> String {
    let folder = name.split('/').next().unwrap_or_default();
    let mut text = source(&format!("{folder}/include/prelude")).unwrap_or_default().to_owned();
    let body = hoist_modules(name, &mut Vec::new(), &mut text);
    text + &body
}

/// Appends to `text` the modules that `name` needs, and returns its source with them referred to.
fn hoist_modules(name: &str, hoisted: &mut Vec<&'static str>, text: &mut String) -> String {
    let source = source(name).unwrap_or_else(|| panic!("lua/{name}.lua is missing from SOURCES"));
    let mut parts = source.split("require('");
    let mut body = parts.next().unwrap_or_default().to_owned();
    for (module, rest) in parts.filter_map(|part| part.split_once("')")) {
        let variable = module.replace('/', "_");
        if !hoisted.contains(&module) {
            hoisted.push(module);
            let module_body = hoist_modules(module, hoisted, text);
            *text += &format!("local {variable} = (function()\n{module_body}end)()\n");
        }
        body.extend([&variable, rest]);
    }
    body
}
