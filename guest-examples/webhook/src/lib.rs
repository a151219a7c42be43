//! Sends a signed webhook. The payload is `{"url": …, "event": …}`.
//!
//! ```sh
//! jobcell deploy webhook.wasm --type webhook --allow-http https://hooks.example.com
//! jobcell secret set signing-key --type webhook < key.txt
//! ```
//!
//! `Webhook-Signature` is the HMAC-SHA256 of `ID.TIMESTAMP.BODY`, in hexadecimal.

use std::time::{Duration, SystemTime};

use exports::jobcell::job::handler::{Failure, Guest, Postponement};
use hmac::{Hmac, KeyInit, Mac};
use jobcell::job::{config, context};
use wstd::http::{Client, HeaderValue, Request, StatusCode};

wit_bindgen::generate!({ path: "../../wit", world: "plugin" });
export!(Webhook);

struct Webhook;

#[derive(serde::Deserialize)]
struct Delivery<'a> {
    url: String,
    #[serde(borrow)]
    event: &'a serde_json::value::RawValue,
}

impl Guest for Webhook {
    fn run(payload: Vec<u8>) -> Result<Vec<u8>, Failure> {
        let delivery: Delivery = serde_json::from_slice(&payload).map_err(abandon)?;
        let key = config::secret("signing-key")
            .ok_or(Failure::Retry("the secret `signing-key` is not set".into()))?;
        // The id is the same on every attempt, so the receiver can tell a repeat.
        let (id, body) = (context::id(), delivery.event.get());
        let timestamp = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let signer = Hmac::<sha2::Sha256>::new_from_slice(key.as_bytes()).map_err(abandon)?;
        let signature = signer.chain_update(format!("{id}.{timestamp}.{body}")).finalize().into_bytes();

        let request = Request::post(delivery.url)
            .header("content-type", "application/json")
            .header("webhook-id", id)
            .header("webhook-timestamp", timestamp)
            .header("webhook-signature", hex::encode(signature))
            .body(body.to_owned())
            .map_err(abandon)?;
        let response = wstd::runtime::block_on(async { Client::new().send(request).await });
        let response = response.map_err(|error| Failure::Retry(format!("{error:#}")))?;

        let (status, message) = (response.status(), format!("the receiver answered {}", response.status()));
        let may_pass = status.is_server_error()
            || [StatusCode::REQUEST_TIMEOUT, StatusCode::TOO_MANY_REQUESTS].contains(&status);
        match response.headers().get("retry-after").and_then(retry_after) {
            _ if status.is_success() => Ok(status.as_str().into()),
            _ if !may_pass => Err(Failure::Abandon(message)),
            Some(delay) => Err(Failure::RetryAfter(Postponement {
                message,
                delay_ms: delay.as_secs().saturating_mul(1000),
            })),
            None => Err(Failure::Retry(message)),
        }
    }
}

/// It is seconds, or a date.
fn retry_after(header: &HeaderValue) -> Option<Duration> {
    let text = header.to_str().ok()?;
    let until_date =
        || Some(httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).unwrap_or_default());
    text.parse().ok().map(Duration::from_secs).or_else(until_date)
}

fn abandon(error: impl ToString) -> Failure {
    Failure::Abandon(error.to_string())
}
