//! What a handler has been allowed. By default it is nothing.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
    sync::Arc,
};

use jobcell_connections::Connection;
use parking_lot::Mutex;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::{HttpAccess, Limits, model::limits::SECRET_BYTES};

/// What stands in place of a secret.
pub const HIDDEN: &str = "[secret]";

/// All that one handler's attempts run under.
#[derive(Clone, Default)]
pub struct Grants {
    /// What an attempt may use.
    pub limits: Limits,
    /// Whether an instance that has ended well may run another attempt.
    pub reuse: bool,
    /// Whether attempts are recorded, so that a failed one can be replayed.
    pub record: bool,
    /// The tenant's state.
    pub state: Access,
    /// Enqueueing children.
    pub children: Access,
    /// Steps. With those, its jobs are runs.
    pub steps: Access,
    /// Outbound HTTP.
    pub http: HttpAccess,
    /// Its databases and mail servers, by name. Without a daemon, one may have no server.
    pub connections: BTreeMap<String, Option<Arc<Connection>>>,
    /// The one of those whose transaction each attempt is to be given.
    pub transactional: Option<String>,
    /// Whether each attempt is to get [`JobFolders`](crate::JobFolders).
    pub files: bool,
    /// Its `/assets`.
    pub assets: Option<AssetsFolder>,
    /// Its command line, after the program's name.
    pub args: Vec<String>,
    /// Its environment, as `NAME=VALUE`.
    pub env: Vec<String>,
    /// Config values, by name.
    pub config: BTreeMap<String, String>,
    /// The secrets that the guest may read, by name.
    pub secrets: BTreeMap<String, String>,
    /// It may also read those of its tenant's secrets whose names begin with one of these.
    pub secret_prefixes: Vec<String>,
    /// The names and values of those that one instance has read. Each instance gets an empty set of its own.
    pub seen_secrets: Arc<Mutex<BTreeSet<(String, String)>>>,
}

/// Where [`Assets`](crate::Assets) have been unpacked. They must outlast every attempt that is given this.
#[derive(Debug, Clone)]
pub struct AssetsFolder {
    pub(crate) path: PathBuf,
    /// The SHA-256 of their archive.
    pub(crate) digest: String,
}

/// Whether a guest may use a capability.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Access {
    /// It was not deployed with the flag.
    #[default]
    NotGranted,
    /// Its job comes from a PHP queue, which cannot commit anything with an acknowledgement.
    NotInPhpQueues,
    /// It may.
    Granted,
}

/// As it is, and as the usual libraries put it into a URL or a form.
fn spellings(secret: &str) -> [String; 4] {
    const IN_URL: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    let in_url = utf8_percent_encode(secret, IN_URL).to_string();
    let in_form = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
    [secret.into(), in_url.replace("%20", "+"), in_url, in_form]
}

impl Grants {
    fn secret_values(&self) -> impl Iterator<Item = &str> {
        self.secrets.values().map(String::as_str).chain(self.http.secret_values())
    }

    /// In any spelling: a URL takes up to three bytes for one.
    pub(crate) fn longest_secret(&self) -> usize {
        let may_be_fetched = if self.secret_prefixes.is_empty() { 0 } else { SECRET_BYTES };
        3 * self.secret_values().map(str::len).fold(may_be_fetched, usize::max)
    }

    /// Each once: most secrets are spelled alike everywhere.
    fn secret_spellings(&self) -> BTreeSet<String> {
        let seen = self.seen_secrets.lock();
        self.secret_values().chain(seen.iter().map(|(_, value)| value.as_str())).flat_map(spellings).collect()
    }

    /// Hides every secret in a guest's text. A server can echo even one that the guest was never given.
    pub(crate) fn redact(&self, text: String) -> String {
        if text.is_empty() { text } else { hide(text, &self.secret_spellings()) }
    }

    pub(crate) fn redact_bytes(&self, bytes: &[u8]) -> Vec<u8> {
        let mut hidden = Vec::with_capacity(bytes.len());
        let spellings = self.secret_spellings();
        for chunk in bytes.utf8_chunks() {
            hidden.extend(hide(chunk.valid().into(), &spellings).as_bytes());
            hidden.extend(chunk.invalid());
        }
        hidden
    }

    /// For bytes that were cut off, and so may end with the start of a secret.
    pub(crate) fn without_cut_secret<'a>(&self, bytes: &'a [u8]) -> &'a [u8] {
        let spellings = self.secret_spellings();
        let starts = spellings.iter().flat_map(|it| (1..it.len()).map(|end| &it.as_bytes()[..end]));
        starts.filter_map(|start| bytes.strip_suffix(start)).min_by_key(|rest| rest.len()).unwrap_or(bytes)
    }
}

fn hide(text: String, spellings: &BTreeSet<String>) -> String {
    // All are found before any is replaced: secrets may overlap, or occur in the replacement.
    let mut is_secret = Vec::new();
    for (start, secret) in spellings.iter().flat_map(|spelling| text.match_indices(spelling)) {
        is_secret.resize(text.len(), false);
        is_secret[start..start + secret.len()].fill(true);
    }
    if is_secret.is_empty() {
        return text;
    }
    let mut end = 0;
    let runs = is_secret.chunk_by(PartialEq::eq).map(|run| {
        end += run.len();
        if run[0] { HIDDEN } else { &text[end - run.len()..end] }
    });
    runs.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_that_overlap_or_occur_in_the_replacement_are_hidden_once() {
        let values = ["[sec", "ret]", "abcé", "cédf"].iter().cycle().take(100);
        let secrets = values.enumerate().map(|(name, value)| (name.to_string(), value.to_string())).collect();
        let grants = Grants { secrets, ..Grants::default() };
        assert_eq!(grants.redact("ü[secret] abcédf!".into()), "ü[secret] [secret]!");
    }

    #[test]
    fn a_secret_is_hidden_in_a_url_too() {
        let grants = Grants { secrets: [("key".into(), "a+b/c d==".into())].into(), ..Grants::default() };
        assert_eq!(
            grants.redact("?k=a%2Bb%2Fc+d%3D%3D /a%2Bb%2Fc%20d%3D%3D".into()),
            "?k=[secret] /[secret]"
        );
    }

    #[test]
    fn a_secret_that_is_cut_in_two_is_hidden_in_any_spelling() {
        let grants = Grants { secrets: [("key".into(), "+/=".into())].into(), ..Grants::default() };
        assert_eq!(grants.without_cut_secret(b"?k=%2B%2F%3"), b"?k=");
        assert_eq!(grants.without_cut_secret(b"?k=+/"), b"?k=");
        assert_eq!(grants.longest_secret(), "%2B%2F%3D".len());
    }
}
