//! MediaWiki's job `cdnPurge`: sends `PURGE` for each of the job's URLs.
//!
//! ```sh
//! jobcell deploy cdn_purge.wasm --type cdnPurge --allow-http http://cache.internal
//! jobcell config set server http://cache.internal --type cdnPurge
//! ```
//!
//! A handler cannot choose its `Host` header, so each URL must lead to the cache itself, as it does with
//! `$wgInternalServer`. A URL that is only a path is taken to be on `server`.

use exports::jobcell::job::handler::{Failure, Guest};
use jobcell::job::config;
use wstd::http::{Client, Request, StatusCode};

wit_bindgen::generate!({ path: "../../wit", world: "plugin" });
export!(CdnPurge);

struct CdnPurge;

#[derive(serde::Deserialize)]
struct Params {
    urls: Urls,
}

/// PHP's list turns into an object once duplicates have been taken out of it.
#[derive(serde::Deserialize)]
#[serde(untagged)]
enum Urls {
    List(Vec<String>),
    Sparse(std::collections::BTreeMap<String, String>),
}

impl Guest for CdnPurge {
    fn run(payload: Vec<u8>) -> Result<Vec<u8>, Failure> {
        let params: Params =
            serde_json::from_slice(&payload).map_err(|error| Failure::Abandon(error.to_string()))?;
        let urls = match params.urls {
            Urls::List(urls) => urls,
            Urls::Sparse(urls) => urls.into_values().collect(),
        };
        let server = config::get("server").unwrap_or_default();
        for url in &urls {
            let url = if url.starts_with('/') { format!("{server}{url}") } else { url.clone() };
            // Purging twice does no harm, so a retry simply begins again.
            wstd::runtime::block_on(purge(&url))
                .map_err(|error| Failure::Retry(format!("{url}: {error:#}")))?;
        }
        Ok(format!("purged {} URLs", urls.len()).into_bytes())
    }
}

async fn purge(url: &str) -> wstd::http::Result<()> {
    let status = Client::new().send(Request::builder().method("PURGE").uri(url).body(())?).await?.status();
    // Some caches answer 404 for a page that they do not hold.
    if status.is_success() || status == StatusCode::NOT_FOUND {
        return Ok(());
    }
    Err(wstd::http::Error::msg(format!("the cache answered {status}")))
}
