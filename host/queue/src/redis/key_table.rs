//! The keys that a backend's scripts get: each one's name in Lua, its name in Redis, and its type.

#[derive(Debug, PartialEq)]
pub(crate) struct Key {
    /// As in `keys.NAME`.
    pub(crate) name: &'static str,
    /// What the key ends with in Redis.
    pub(crate) stored: &'static str,
    /// As Redis's `TYPE` calls it.
    pub(crate) kind: &'static str,
    is_usual: bool,
}

impl Key {
    pub(crate) const fn string(name: &'static str, stored: &'static str) -> Self {
        Self { name, stored, kind: "string", is_usual: false }
    }

    pub(crate) const fn hash(name: &'static str, stored: &'static str) -> Self {
        Self { name, stored, kind: "hash", is_usual: false }
    }

    pub(crate) const fn list(name: &'static str, stored: &'static str) -> Self {
        Self { name, stored, kind: "list", is_usual: false }
    }

    pub(crate) const fn set(name: &'static str, stored: &'static str) -> Self {
        Self { name, stored, kind: "set", is_usual: false }
    }

    pub(crate) const fn zset(name: &'static str, stored: &'static str) -> Self {
        Self { name, stored, kind: "zset", is_usual: false }
    }

    /// For one that a queue of plain jobs has. Scripts check the types of the others only if one of them exists.
    pub(crate) const fn usual(self) -> Self {
        Self { is_usual: true, ..self }
    }
}

/// One backend's keys, in the order that they are passed. A script for less than a queue gets only the first ones.
#[derive(Debug)]
pub(crate) struct KeyTable {
    /// Its folder under `lua/`.
    pub(crate) backend: &'static str,
    /// Those that a queue shares with others. The first holds the format's version.
    pub(crate) shared: &'static [&'static [Key]],
    /// Those that go when a queue is deleted.
    pub(crate) of_jobs: &'static [&'static [Key]],
    pub(crate) of_handler: &'static [Key],
}

impl KeyTable {
    pub(crate) fn all(&self) -> impl Iterator<Item = &'static Key> + use<> {
        self.shared.iter().copied().flatten().chain(self.of_queue())
    }

    pub(crate) fn of_queue(&self) -> impl Iterator<Item = &'static Key> + use<> {
        self.of_jobs.iter().copied().flatten().chain(self.of_handler)
    }

    /// The first `count` keys, each with its place in `KEYS`.
    fn numbered(&self, count: usize) -> impl Iterator<Item = (usize, &'static Key)> + use<> {
        (1..).zip(self.all().take(count))
    }

    /// A Lua table of those among the first `count` keys whose names are wanted.
    pub(super) fn by_name(&self, count: usize, is_wanted: impl Fn(&str) -> bool) -> String {
        let wanted = self.numbered(count).filter(|(_, key)| is_wanted(key.name));
        let entries = Vec::from_iter(wanted.map(|(at, key)| format!("{} = KEYS[{at}]", key.name)));
        format!("{{ {} }}", entries.join(", "))
    }

    /// The first `count` keys, as `lua/lib/keys.lua` and `lua/lib/guard.lua` read them.
    pub(super) fn as_lua_table(&self, count: usize) -> String {
        let list = |item: fn(usize, &Key) -> Option<String>| {
            Vec::from_iter(self.numbered(count).filter_map(|(at, key)| item(at, key))).join(", ")
        };
        let names = list(|_, key| Some(format!("'{}'", key.name)));
        let types = list(|_, key| Some(format!("'{}'", key.kind)));
        let usual = list(|at, key| key.is_usual.then(|| at.to_string()));
        // The prelude has read the first, which is the format.
        let rare = list(|at, key| (!key.is_usual && at > 1).then(|| at.to_string()));
        let first_of_jobs = 1 + self.shared.iter().map(|group| group.len()).sum::<usize>();
        let last_of_jobs = self.all().count() - self.of_handler.len();
        format!(
            "{{ names = {{ {names} }}, types = {{ {types} }}, usual = {{ {usual} }}, \
             rare = {{ {rare} }}, first_of_jobs = {first_of_jobs}, last_of_jobs = {last_of_jobs} }}"
        )
    }
}
