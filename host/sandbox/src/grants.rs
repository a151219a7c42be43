//! What a handler has been allowed. By default it is nothing.

use std::collections::HashMap;

use crate::{HttpAccess, Limits};

/// All that one handler's attempts run under.
#[derive(Default)]
pub struct Grants {
    /// What an attempt may use.
    pub limits: Limits,
    /// Whether an instance that has ended well may run another attempt.
    pub reuse: bool,
    /// The tenant's state.
    pub state: Access,
    /// Enqueueing children.
    pub children: Access,
    /// Outbound HTTP.
    pub http: HttpAccess,
    /// Config values, by name.
    pub config: HashMap<String, String>,
    /// The secrets that the guest may read, by name.
    pub secrets: HashMap<String, String>,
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

impl Grants {
    fn secret_values(&self) -> impl Iterator<Item = &str> {
        self.secrets.values().map(String::as_str).chain(self.http.secret_values())
    }

    pub(crate) fn longest_secret(&self) -> usize {
        self.secret_values().map(str::len).max().unwrap_or(0)
    }

    /// Hides every secret in a guest's text. A server can echo even one that the guest was never given.
    pub(crate) fn redact(&self, text: String) -> String {
        let mut present: Vec<_> = self.secret_values().filter(|secret| text.contains(secret)).collect();
        // One secret may be a part of another.
        present.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        present.into_iter().fold(text, |text, secret| text.replace(secret, "[secret]"))
    }
}
