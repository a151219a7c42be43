//! Joins a script in `lua/` with all that it needs. `lua/README.md` describes the parts.

use include_dir::{Dir, include_dir};

use super::{commands, key_table::KeyTable};

pub(super) static SOURCES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/lua");

fn source(path: &str) -> Option<&'static str> {
    SOURCES.get_file(format!("{path}.lua"))?.contents_utf8()
}

/// Redis has no `require`, so the modules that a script may need are put before it. They are in one function, because
/// every call of the script makes each of its functions anew.
pub(super) fn bundle(table: &KeyTable, name: &str, key_count: usize) -> String {
    let backend = table.backend;
    let own = format!("{backend}/{name}");
    let shared = format!("shared/{name}");
    let mut bundler = Bundler { backend, modules: Vec::new() };
    let prelude = bundler.resolve("lib/prelude");
    let body = bundler.resolve(if source(&own).is_some() { &own } else { &shared });
    let writes = bundler.modules.iter().any(|module| module.path == "lib/guard");
    let text = format!("{prelude}function run_module(module)\n{}end\n{body}", choice_of(&bundler.modules, 1));
    let commands = commands::as_lua_table(if writes { &text } else { "" });
    let shortcut = shortcut(table, name, key_count).unwrap_or_default();
    let (key_table, named_keys) = (table.as_lua_table(key_count), table.by_name(key_count, |_| true));
    format!(
        "{shortcut}local COMMANDS = {commands}\nlocal KEY_TABLE = {key_table}\nlocal NAMED_KEYS = {named_keys}\n{text}"
    )
}

/// Lua that tries the script's shortcut, if it has one.
fn shortcut(table: &KeyTable, name: &str, key_count: usize) -> Option<String> {
    let text = source(&format!("{}/shortcuts/{}", table.backend, name.strip_prefix("jobs/")?))?;
    let named_keys = table.by_name(key_count, |name| text.contains(&format!("keys.{name}")));
    let text = text.replace("NAMED_KEYS", &named_keys);
    Some(format!("local function shortcut()\n{text}end\n{}", source("lib/try_shortcut")?))
}

/// Lua that runs the module whose number is in `module`. `first` is the number of the first of these.
fn choice_of(modules: &[Module], first: usize) -> String {
    let (lower, upper) = modules.split_at(modules.len() / 2);
    if lower.is_empty() {
        return upper.iter().map(|module| &*module.text).collect();
    }
    let middle = first + lower.len();
    format!("if module < {middle} then\n{}else\n{}end\n", choice_of(lower, first), choice_of(upper, middle))
}

struct Module {
    path: String,
    text: String,
}

struct Bundler<'a> {
    backend: &'a str,
    modules: Vec<Module>,
}

impl Bundler<'_> {
    /// Adds the modules that `path` needs, and returns its source with their numbers in place of their names.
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
            } else {
                body += &format!("require({}){rest}", self.number_of(module));
            }
        }
        body
    }

    fn number_of(&mut self, path: String) -> usize {
        if let Some(index) = self.modules.iter().position(|module| module.path == path) {
            return index + 1;
        }
        let text = self.resolve(&path);
        self.modules.push(Module { path, text });
        self.modules.len()
    }
}
