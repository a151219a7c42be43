//! API tokens. Redis holds only their hashes.

use std::{collections::BTreeSet, time::Duration};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{
    Client, Error, JobType, Result, Tenant, TenantName,
    model::{
        json::{from_json, to_json},
        words::words,
    },
};

const NOTE_USE_EVERY: Duration = Duration::from_secs(60);

words! {
    /// What a token may do within its tenant.
    Scope, "scope" {
        /// Enqueue jobs.
        Enqueue = "enqueue",
        /// Read jobs, results and counts.
        Read = "read",
        /// Deploy handlers.
        Deploy = "deploy",
        /// In the tenant `default`: read the metrics, which are of every tenant.
        Metrics = "metrics",
        /// Everything. For the tenant `default`, everything in every tenant.
        Admin = "admin",
        /// Retry, promote, cancel and pause jobs, and run and pause schedules.
        Control = "control",
    }
}

/// What a token was found to allow.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Grant {
    /// The token's tenant.
    pub tenant: TenantName,
    /// The token's scopes.
    pub scopes: BTreeSet<Scope>,
    /// The token's id, or `None` for somebody with access to Redis.
    pub token_id: Option<String>,
    /// The only job types that it may act on, if it is limited to some.
    pub types: Option<BTreeSet<JobType>>,
    /// When the token stops working.
    pub expires_at: Option<Timestamp>,
}

impl Grant {
    /// What somebody who can reach Redis may do anyway.
    pub fn operator() -> Self {
        Self {
            tenant: TenantName::default(),
            scopes: [Scope::Admin].into(),
            token_id: None,
            types: None,
            expires_at: None,
        }
    }

    /// Whether it has this scope, or `admin`.
    pub fn allows(&self, scope: Scope) -> bool {
        self.scopes.contains(&scope) || self.scopes.contains(&Scope::Admin)
    }

    /// Whether it may act on this job type.
    pub fn covers(&self, job_type: &JobType) -> bool {
        self.types.as_ref().is_none_or(|types| types.contains(job_type))
    }

    /// Whether it may act on every tenant.
    pub fn is_operator(&self) -> bool {
        self.tenant.is_default() && self.allows(Scope::Admin)
    }
}

#[derive(Serialize, Deserialize)]
struct StoredToken {
    /// As text, so that a scope of a later version is ignored instead of breaking the token.
    scopes: Vec<String>,
    /// In place of `scopes`, for a token with types or an expiry. Release 0.1.0 would ignore those, and so allows it nothing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    limited_scopes: Vec<String>,
    created_at: Timestamp,
    name: Option<String>,
    types: Option<BTreeSet<JobType>>,
    expires_at: Option<Timestamp>,
    last_used_at: Option<Timestamp>,
}

/// A token to make. Start from the default and change fields.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct NewToken {
    /// At least one.
    pub scopes: BTreeSet<Scope>,
    /// What it is for, in up to 100 bytes.
    pub name: Option<String>,
    /// The only job types that it may act on, up to 100.
    pub types: Option<BTreeSet<JobType>>,
    /// When it stops working.
    pub expires_at: Option<Timestamp>,
}

impl NewToken {
    fn validate(&self, tenant: &TenantName) -> Result<()> {
        if self.scopes.is_empty() {
            return Err(Error::invalid("list of scopes", "", "name at least one"));
        }
        if self.scopes.contains(&Scope::Metrics) && !tenant.is_default() {
            let rule = "metrics show every tenant, so only the operator can make such a token, in the tenant `default`";
            return Err(Error::invalid("scope for this tenant", "metrics", rule));
        }
        let is_valid = |name: &&String| (1..=100).contains(&name.len()) && !name.contains(char::is_control);
        if let Some(name) = self.name.as_ref().filter(|name| !is_valid(name)) {
            return Err(Error::invalid("name of a token", name, "use 1 to 100 bytes on one line"));
        }
        if let Some(time) = self.expires_at.filter(|&time| time <= Timestamp::now()) {
            return Err(Error::invalid("expiry", &time.to_string(), "use a time in the future"));
        }
        let Some(types) = &self.types else { return Ok(()) };
        if !(1..=100).contains(&types.len()) {
            return Err(Error::invalid(
                "number of a token's types",
                &types.len().to_string(),
                "name 1 to 100",
            ));
        }
        match self.scopes.iter().find(|scope| matches!(scope, Scope::Admin | Scope::Metrics)) {
            Some(scope) => Err(Error::invalid(
                "scope for a token with types",
                scope.as_str(),
                "use enqueue, read, deploy or control",
            )),
            None => Ok(()),
        }
    }
}

/// A token has 256 random bits, so a fast hash without salt is enough.
fn hash(token: &str) -> String {
    hex::encode(Sha256::digest(token))
}

/// A token, without its text.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct TokenInfo {
    /// What the audit log calls it, and what revoking it takes.
    pub id: String,
    /// Its scopes.
    pub scopes: BTreeSet<Scope>,
    /// When it was made.
    pub created_at: Timestamp,
    /// What it is for.
    pub name: Option<String>,
    /// The only job types that it may act on, if it is limited to some.
    pub types: Option<BTreeSet<JobType>>,
    /// When it stops working.
    pub expires_at: Option<Timestamp>,
    /// When it was last used, to within a minute.
    pub last_used_at: Option<Timestamp>,
}

impl TokenInfo {
    /// The id of the token with this text.
    pub fn id_of(token: &str) -> String {
        Self::id_from_hash(&hash(token))
    }

    fn id_from_hash(hash: &str) -> String {
        format!("{hash:.12}")
    }

    fn new(hash: &str, stored: &StoredToken) -> Self {
        Self {
            id: Self::id_from_hash(hash),
            scopes: stored
                .scopes
                .iter()
                .chain(&stored.limited_scopes)
                .filter_map(|scope| scope.parse().ok())
                .collect(),
            created_at: stored.created_at,
            name: stored.name.clone(),
            types: stored.types.clone(),
            expires_at: stored.expires_at,
            last_used_at: stored.last_used_at,
        }
    }
}

impl Tenant {
    /// Makes an API token. Its text cannot be had again.
    pub async fn create_token(&self, scopes: &[Scope]) -> Result<String> {
        self.create_token_with(NewToken { scopes: scopes.iter().copied().collect(), ..NewToken::default() })
            .await
    }

    /// Makes a token with a name, types or an expiry. At the limit of 1,000, the expired ones make room.
    pub async fn create_token_with(&self, new: NewToken) -> Result<String> {
        new.validate(self.name())?;
        let NewToken { scopes, name, types, expires_at } = new;
        let scopes = scopes.iter().map(Scope::to_string).collect();
        let is_limited = types.is_some() || expires_at.is_some();
        let (scopes, limited_scopes) = if is_limited { (Vec::new(), scopes) } else { (scopes, Vec::new()) };
        let created_at = Timestamp::now();
        let stored =
            StoredToken { scopes, limited_scopes, created_at, name, types, expires_at, last_used_at: None };

        let token = format!("jobcell_{}_{}", self.name(), hex::encode(rand::random::<[u8; 32]>()));
        let mut call = self.store().tenant_call("admin/add_token", self.name(), &[self.tokens_key()]);
        call.arg(hash(&token)).arg(to_json(&stored));
        match self.store().connection.call::<()>(&call).await {
            Err(Error::QuotaExceeded { .. }) => {
                self.remove_tokens(|_, stored| stored.expires_at.is_some_and(|time| time <= created_at))
                    .await?;
                self.store().connection.call(&call).await?
            }
            added => added?,
        }
        Ok(token)
    }

    /// Its tokens, oldest first.
    pub async fn tokens(&self) -> Result<Vec<TokenInfo>> {
        let stored = self.store().records(&self.tokens_key(), "*").await?;
        let mut tokens: Vec<_> = stored.iter().map(|(hash, stored)| TokenInfo::new(hash, stored)).collect();
        tokens.sort_by_key(|token| token.created_at);
        Ok(tokens)
    }

    /// Revokes a token from its next use on. Returns whether there was one with this id.
    pub async fn revoke_token(&self, id: &str) -> Result<bool> {
        self.remove_tokens(|hash, _| TokenInfo::id_from_hash(hash) == id).await
    }

    /// Returns whether there were any.
    async fn remove_tokens(&self, is_chosen: impl Fn(&str, &StoredToken) -> bool) -> Result<bool> {
        let stored = self.store().records::<StoredToken>(&self.tokens_key(), "*").await?;
        let hashes =
            Vec::from_iter(stored.iter().filter(|(hash, it)| is_chosen(hash, it)).map(|(hash, _)| hash));
        if !hashes.is_empty() {
            self.store()
                .connection
                .query::<()>(redis::cmd("HDEL").arg(self.tokens_key()).arg(&hashes))
                .await?;
        }
        Ok(!hashes.is_empty())
    }

    fn tokens_key(&self) -> String {
        self.store().tenant_key(self.name(), "h-tokens")
    }
}

impl Client {
    /// What the token allows, or `None` if there is no such token. One that has expired is [`Error::TokenExpired`].
    pub async fn authenticate(&self, token: &str) -> Result<Option<Grant>> {
        let named = token.strip_prefix("jobcell_").and_then(|rest| rest.rsplit_once('_'));
        let Some(tenant) = named.and_then(|(tenant, _)| self.tenant(tenant).ok()) else {
            return Ok(None);
        };
        let hash = hash(token);
        let Some(json) = self.store().field(&tenant.tokens_key(), &hash).await? else { return Ok(None) };
        let mut stored: StoredToken = from_json("a token", json.as_bytes())?;
        let TokenInfo { id, scopes, types, expires_at, last_used_at, .. } = TokenInfo::new(&hash, &stored);
        let now = Timestamp::now();
        if let Some(time) = expires_at.filter(|&time| time <= now) {
            return Err(Error::TokenExpired(time));
        }
        if last_used_at.is_none_or(|time| time + NOTE_USE_EVERY <= now) {
            stored.last_used_at = Some(now);
            // A Redis that is full takes no such note, and the token must still work.
            let _ = self
                .store()
                .replace_fields(tenant.name(), &tenant.tokens_key(), &[(hash, json, to_json(&stored))])
                .await;
        }
        Ok(Some(Grant { tenant: tenant.name().clone(), scopes, token_id: Some(id), types, expires_at }))
    }
}
