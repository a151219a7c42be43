//! Adds to an operation what all have in common.

use serde_json::{Value, json};

use super::json::fields;
use crate::wire;

pub(super) fn complete(path: &str, operation: &mut Value) {
    let segments = Vec::from_iter(path.split('/'));
    operation["tags"] = json!([segments.get(2)]);

    // A route's own list of these comes from its function's arguments, and has no descriptions.
    let mut parameters = operation["parameters"].as_array().cloned().unwrap_or_default();
    parameters.retain(|parameter| parameter["in"] != "path");
    parameters.extend(segments.windows(2).filter_map(|pair| in_path(pair[0], pair[1])));
    parameters.push(json!({
        "name": wire::TENANT_HEADER, "in": "header", "required": false, "schema": { "type": "string" },
        "description": "For the operator: the tenant to act on",
    }));
    operation["parameters"] = parameters.into();

    let success = &mut operation["responses"]["200"];
    if success["description"].as_str().is_none_or(str::is_empty) {
        success["description"] = "It has succeeded".into();
    }
    mark_bytes(success);
    operation.get_mut("requestBody").into_iter().for_each(mark_bytes);
    operation["responses"]["default"] = json!({
        "description": "What happened, and how to fix it",
        "content": { "application/problem+json": { "schema": { "$ref": "#/components/schemas/Problem" } } },
    });
}

/// The parameter that `segment` is, if it is one. The segment before it says what it names.
fn in_path(before: &str, segment: &str) -> Option<Value> {
    let name = segment.strip_prefix('{')?.strip_suffix('}')?;
    let description = match (before, name) {
        (_, "type") => "The job type".into(),
        (_, "language") => "`js` or `python`".into(),
        ("batches", _) => "The batch's id".into(),
        ("state", _) => "The key".into(),
        ("idempotency-keys", _) => "The idempotency key".into(),
        ("output-files", _) => "The file's name".into(),
        ("config", _) => "The config value's name".into(),
        (plural, _) => format!("The {}'s {name}", plural.trim_end_matches('s')),
    };
    let text = json!({ "type": "string" });
    Some(json!({ "name": name, "in": "path", "required": true, "schema": text, "description": description }))
}

fn mark_bytes(message: &mut Value) {
    for (media_type, content) in message.get_mut("content").into_iter().flat_map(fields) {
        if media_type == "application/octet-stream" {
            content["schema"]["format"] = "binary".into();
        }
    }
}
