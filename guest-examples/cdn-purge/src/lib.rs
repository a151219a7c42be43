//! MediaWiki's job `cdnPurge`: sends `PURGE` for each of the job's URLs.
//!
//! ```sh
//! jobcell deploy cdn_purge.wasm --type cdnPurge --allow-http http://cache.internal
//! jobcell config set server http://cache.internal --type cdnPurge
//! ```
//!
//! A handler cannot choose its `Host` header, so each URL must lead to the cache itself, as it does with
//! `$wgInternalServer`. A URL that is only a path is taken to be on `server`.

use jobcell_sdk::{Error, Json, Result, config, http};

jobcell_sdk::handler!(purge);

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

fn purge(Json(params): Json<Params>) -> Result<String> {
    let urls = match params.urls {
        Urls::List(urls) => urls,
        Urls::Sparse(urls) => urls.into_values().collect(),
    };
    let server = config::get("server").unwrap_or_default();
    // Purging twice does no harm, so a retry simply begins again.
    for url in &urls {
        let url = if url.starts_with('/') { format!("{server}{url}") } else { url.clone() };
        let response = http::request("PURGE", &url).send()?;
        // Some caches answer 404 for a page that they do not hold.
        if !response.is_success() && response.status != 404 {
            return Err(Error::retry(format!("{url}: the cache answered {}", response.status)));
        }
    }
    Ok(format!("purged {} URLs", urls.len()))
}
