//! Sends a signed webhook. The payload is `{"url": …, "event": …}`.
//!
//! ```sh
//! jobcell deploy webhook.wasm --type webhook --allow-http https://hooks.example.com
//! jobcell secret set signing-key --type webhook < key.txt
//! ```
//!
//! `Webhook-Signature` is the HMAC-SHA256 of `ID.TIMESTAMP.BODY`, in hexadecimal.

use std::time::{Duration, SystemTime};

use hmac::{Hmac, KeyInit, Mac};
use jobcell_sdk::{Error, Json, Result, config, context, http};

jobcell_sdk::handler!(deliver);

#[derive(serde::Deserialize)]
struct Delivery {
    url: String,
    event: Box<serde_json::value::RawValue>,
}

fn deliver(Json(delivery): Json<Delivery>) -> Result<String> {
    let key = config::secret("signing-key").ok_or(Error::retry("the secret `signing-key` is not set"))?;
    // The id is the same on every attempt, so the receiver can tell a repeat.
    let (id, body) = (context::id(), delivery.event.get());
    let timestamp = SystemTime::UNIX_EPOCH.elapsed()?.as_secs();
    let signer = Hmac::<sha2::Sha256>::new_from_slice(key.as_bytes())?;
    let signature = signer.chain_update(format!("{id}.{timestamp}.{body}")).finalize().into_bytes();

    let response = http::post(delivery.url)
        .header("content-type", "application/json")
        .header("webhook-id", id)
        .header("webhook-timestamp", timestamp)
        .header("webhook-signature", hex::encode(signature))
        .body(body)
        .send()?;

    let message = format!("the receiver answered {}", response.status);
    match (response.status, response.header("retry-after").and_then(retry_after)) {
        (200..300, _) => Ok(response.status.to_string()),
        (408 | 429 | 500.., Some(delay)) => Err(Error::retry_after(delay, message)),
        (408 | 429 | 500.., None) => Err(Error::retry(message)),
        _ => Err(Error::abandon(message)),
    }
}

/// It is seconds, or a date.
fn retry_after(text: &str) -> Option<Duration> {
    let until_date =
        || Some(httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).unwrap_or_default());
    text.parse().ok().map(Duration::from_secs).or_else(until_date)
}
