//! API tokens. Redis holds only their hashes.

use std::{collections::BTreeSet, str::FromStr};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{Client, Error, Result, Tenant, TenantName, job::words, name::text_form};

words! {
    /// What a token may do within its tenant.
    Scope, "scope" {
        /// Enqueue jobs.
        Enqueue = "enqueue",
        /// Read jobs, results and counts.
        Read = "read",
        /// Deploy handlers.
        Deploy = "deploy",
        /// Everything. For the tenant `default`, everything in every tenant.
        Admin = "admin",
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
}

impl Grant {
    /// What somebody who can reach Redis may do anyway.
    pub fn operator() -> Self {
        Self { tenant: TenantName::default(), scopes: [Scope::Admin].into() }
    }

    /// Whether it has this scope, or `admin`.
    pub fn allows(&self, scope: Scope) -> bool {
        self.scopes.contains(&scope) || self.scopes.contains(&Scope::Admin)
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
    created_at: Timestamp,
}

/// A token has 256 random bits, so a fast hash without salt is enough.
fn hash(token: &str) -> String {
    hex::encode(Sha256::digest(token))
}

impl Tenant {
    /// Makes an API token. Its text cannot be had again.
    pub async fn create_token(&self, scopes: &[Scope]) -> Result<String> {
        if scopes.is_empty() {
            return Err(Error::invalid("list of scopes", "", "name at least one"));
        }
        self.ensure_exists().await?;
        let token = format!("jobcell_{}_{}", self.name(), hex::encode(rand::random::<[u8; 32]>()));
        let stored = StoredToken {
            scopes: scopes.iter().map(Scope::to_string).collect(),
            created_at: Timestamp::now(),
        };
        self.records().register(&self.records().tokens_key(), &hash(&token), &stored).await?;
        Ok(token)
    }
}

impl Client {
    /// What the token allows, or `None` if there is no such token.
    pub async fn authenticate(&self, token: &str) -> Result<Option<Grant>> {
        let named = token.strip_prefix("jobcell_").and_then(|rest| rest.rsplit_once('_'));
        let Some(tenant) = named.and_then(|(tenant, _)| self.tenant(tenant).ok()) else {
            return Ok(None);
        };
        let records = tenant.records();
        let stored: Option<StoredToken> = records.read(&records.tokens_key(), &hash(token)).await?;
        Ok(stored.map(|stored| Grant {
            tenant: tenant.name().clone(),
            scopes: stored.scopes.iter().filter_map(|scope| scope.parse().ok()).collect(),
        }))
    }
}
