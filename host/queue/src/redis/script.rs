//! The scripts in `lua/`: joining each with its includes, and calling it.

use std::{
    collections::HashMap,
    sync::{Arc, LazyLock},
};

use include_dir::{Dir, include_dir};
use parking_lot::Mutex;
use redis::{
    Arg, Cmd, ErrorKind, FromRedisValue, RedisResult, ServerErrorKind, ToRedisArgs,
    aio::MultiplexedConnection,
};
use sha1::{Digest, Sha1};

use super::{commands, key_table::KeyTable};

/// ElastiCache Serverless takes 3,999 in a request.
const MAX_ARGUMENTS: usize = 3900;

pub(super) static SOURCES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/lua");

/// A backend, the name of one of its scripts, and how many of the backend's keys that gets.
type ScriptName = (&'static str, &'static str, usize);

static SCRIPTS: LazyLock<Mutex<HashMap<ScriptName, Arc<Script>>>> = LazyLock::new(Mutex::default);

struct Script {
    text: String,
    sha1: String,
}

/// A script with its keys and arguments.
pub(crate) struct Call {
    script: Arc<Script>,
    command: Cmd,
    keys: usize,
}

impl Call {
    /// `keys` are the backend's and then the script's own. `settings` is every script's first argument.
    pub(crate) fn new(table: &KeyTable, name: &'static str, keys: [&[String]; 2], settings: &str) -> Self {
        let script = SCRIPTS
            .lock()
            .entry((table.backend, name, keys[0].len()))
            .or_insert_with(|| bundle(table, name, keys[0].len()))
            .clone();
        let mut command = Cmd::with_capacity(64, 2048);
        command.arg("EVALSHA").arg(&script.sha1).arg(keys[0].len() + keys[1].len());
        command.arg(keys[0]).arg(keys[1]).arg(settings);
        Self { script, command, keys: keys[0].len() + keys[1].len() }
    }

    pub(crate) fn arg(&mut self, argument: impl ToRedisArgs) -> &mut Self {
        self.command.arg(argument);
        self
    }

    pub(super) fn command(&self) -> &Cmd {
        &self.command
    }

    pub(super) fn bytes(&self) -> usize {
        words(&self.command).map(<[u8]>::len).sum()
    }

    /// The same command with all that follows its keys in one argument, which `lua/lib/args.lua` unpacks.
    fn packed(&self) -> Cmd {
        let mut command = Cmd::new();
        let mut packed = Vec::new();
        let mut words = words(&self.command);
        for word in words.by_ref().take(3 + self.keys) {
            command.arg(word);
        }
        for word in words {
            packed.extend((word.len() as u32).to_be_bytes());
            packed.extend_from_slice(word);
        }
        command.arg("packed").arg(packed).take()
    }

    /// Loads the script if the server has forgotten it, as it does at a restart.
    pub(super) async fn send<T: FromRedisValue>(&self, socket: &mut MultiplexedConnection) -> RedisResult<T> {
        let packed = (self.command.args_iter().len() > MAX_ARGUMENTS).then(|| self.packed());
        let command = packed.as_ref().unwrap_or(&self.command);
        match command.query_async(socket).await {
            Err(error) if error.kind() == ErrorKind::Server(ServerErrorKind::NoScript) => {
                redis::cmd("SCRIPT").arg("LOAD").arg(&self.script.text).exec_async(socket).await?;
                command.query_async(socket).await
            }
            reply => reply,
        }
    }
}

fn words(command: &Cmd) -> impl Iterator<Item = &[u8]> {
    command.args_iter().filter_map(|argument| match argument {
        Arg::Simple(word) => Some(word),
        _ => None,
    })
}

fn source(path: &str) -> Option<&'static str> {
    SOURCES.get_file(format!("{path}.lua"))?.contents_utf8()
}

/// Redis has no `require`, so each module that a script may need is put before it, as a function.
fn bundle(table: &KeyTable, name: &str, key_count: usize) -> Arc<Script> {
    let backend = table.backend;
    let own = format!("{backend}/{name}");
    let shared = format!("shared/{name}");
    let mut bundler = Bundler { backend, hoisted: Vec::new(), text: String::new() };
    bundler.text = bundler.resolve("lib/prelude");
    let body = bundler.resolve(if source(&own).is_some() { &own } else { &shared });
    let writes = bundler.hoisted.iter().any(|module| module == "lib/guard");
    let text = bundler.text + &body;
    let commands = commands::as_lua_table(if writes { &text } else { "" });
    let text =
        format!("local COMMANDS = {commands}\nlocal KEY_TABLE = {}\n{text}", table.as_lua_table(key_count));
    Arc::new(Script { sha1: hex::encode(Sha1::digest(&text)), text })
}

struct Bundler<'a> {
    backend: &'a str,
    hoisted: Vec<String>,
    text: String,
}

impl Bundler<'_> {
    /// Appends the modules that `path` needs, and returns its source with them referred to.
    fn resolve(&mut self, path: &str) -> String {
        let source = source(path).unwrap_or_else(|| panic!("lua/{path}.lua does not exist"));
        let mut parts = source.split("require");
        let mut body = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let call = part.strip_prefix("_optional").unwrap_or(part);
            let Some((module, rest)) = call.strip_prefix("('").and_then(|call| call.split_once("')")) else {
                body.extend(["require", part]);
                continue;
            };
            let module = module.replace("backend/", &format!("{}/lib/", self.backend));
            if part.starts_with("_optional") && self::source(&module).is_none() {
                body.extend(["(nil)", rest]);
                continue;
            }
            let variable = module.replace('/', "_");
            if !self.hoisted.contains(&module) {
                let module_body = self.resolve(&module);
                self.text += &format!("local function {variable}()\n{module_body}end\n");
                self.hoisted.push(module);
            }
            body.extend(["require(", &variable, ")", rest]);
        }
        body
    }
}
