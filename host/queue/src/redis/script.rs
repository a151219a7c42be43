//! Calls the scripts in `lua/`.

use std::{
    collections::HashMap,
    sync::{Arc, LazyLock},
};

use parking_lot::Mutex;
use redis::{
    Arg, Cmd, ErrorKind, FromRedisValue, RedisResult, ServerErrorKind, ToRedisArgs,
    aio::MultiplexedConnection,
};
use sha1::{Digest, Sha1};

use super::{bundle::bundle, key_table::KeyTable};

/// ElastiCache Serverless takes 3,999 in a request.
const MAX_ARGUMENTS: usize = 3900;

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
            .or_insert_with(|| {
                let text = bundle(table, name, keys[0].len());
                Arc::new(Script { sha1: hex::encode(Sha1::digest(&text)), text })
            })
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
