//! `deploy --webhook`.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use axum::http::Method;
use base64::prelude::{BASE64_STANDARD, Engine};
use jobcell_api::wire;
use jobcell_sandbox::Language;
use serde_json::json;
use url::Url;

use super::runtimes;
use crate::{
    api_client::{ApiClient, route},
    terminal::output::{self, Raw},
};

const SOURCE: &str = include_str!("../../embedded/handlers/webhook.ts");

/// What stands in the source for the URL. In there, the URL is a part of the version, so a rollback restores it.
const PLACEHOLDER: &str = "\"{{url}}\"";

/// One for the tenant, so that an application needs one for all its job types.
const SECRET: &str = "jobcell/webhook-secret";

/// With the default backoff, these outlast three hours in which the application is down.
const MAX_ATTEMPTS: u32 = 15;

pub(super) fn parse_url(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
    let url = url.ok_or("give a whole URL, such as https://app.example.com/jobs")?;
    if url.username().is_empty() && url.password().is_none() {
        Ok(url)
    } else {
        Err("leave out the user and the password; the signature proves who calls")
    }
}

/// Sees to the runtime and the secret, adds the handler's grants, and writes its source into `folder`.
pub(super) async fn prepare(
    api: &ApiClient,
    url: &Url,
    folder: &Path,
    settings: &mut wire::HandlerSettings,
    json: bool,
) -> Result<PathBuf> {
    ensure_runtime(api).await?;
    ensure_secret(api, json).await.with_context(|| format!("cannot make the secret {SECRET}"))?;
    settings.max_attempts.get_or_insert(MAX_ATTEMPTS);
    settings.allow_http.get_or_insert_default().push(url.origin().ascii_serialization());
    settings.allow_secrets.get_or_insert_default().push(SECRET.into());

    let file = folder.join("webhook.ts");
    fs::write(&file, SOURCE.replace(PLACEHOLDER, &json!(url.as_str()).to_string()))?;
    Ok(file)
}

async fn ensure_runtime(api: &ApiClient) -> Result<()> {
    let installed: wire::Items<wire::Runtime> = api.get(&route(&["runtimes"], ())?).await?;
    if installed.items.iter().any(|runtime| runtime.language == Language::Js.as_str()) {
        return Ok(());
    }
    ensure!(
        api.get::<wire::Identity>(&route(&["me"], ())?).await?.operator,
        "the webhook handler needs the runtime for js\nhelp: have the operator run `jobcell runtime install js`"
    );
    output::note("installing the runtime for js, which the webhook handler needs");
    runtimes::install(api, Language::Js, None).await.map(drop)
}

/// A new one is printed at once, because it is kept even if the deploy fails.
async fn ensure_secret(api: &ApiClient, json: bool) -> Result<()> {
    let query = wire::SecretsQuery { prefix: Some(SECRET.into()), cursor: None };
    for listed in api.pages(&route(&["secrets"], query)?).await?.items {
        if output::parse::<wire::TenantSecret>(&listed)?.name == SECRET {
            return Ok(());
        }
    }
    let secret = format!("whsec_{}", BASE64_STANDARD.encode(rand::random::<[u8; 32]>()));
    api.send::<Raw>(Method::PUT, &route(&["secrets", SECRET], ())?, secret.clone().into()).await?;
    if json {
        output::json(&json!({ "webhook_secret": secret }))
    } else {
        output::line(format!("give your application this secret, which is not shown again: {secret}"))
    }
}
