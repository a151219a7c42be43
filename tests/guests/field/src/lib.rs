//! The benchmark's job: parses a JSON object and returns its field `user`.

use exports::jobcell::job::handler::{Failure, Guest};

wit_bindgen::generate!({ path: "../../../wit", world: "plugin" });
export!(Field);

struct Field;

#[derive(serde::Deserialize)]
struct Payload {
    user: String,
}

impl Guest for Field {
    fn run(payload: Vec<u8>) -> Result<Vec<u8>, Failure> {
        let payload: Payload =
            serde_json::from_slice(&payload).map_err(|error| Failure::Abandon(error.to_string()))?;
        Ok(payload.user.into_bytes())
    }
}
