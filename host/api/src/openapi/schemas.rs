//! Puts the schemas into the plain form that generators of clients understand.

use serde_json::{Value, json};

use super::json::fields;

const PREFIX: &str = "#/components/schemas/";

pub(super) fn simplify(schemas: &mut Value) {
    let derived = schemas.clone();
    for (name, schema) in fields(schemas) {
        if schema.get("allOf").is_some() {
            let mut merged = json!({ "type": "object", "properties": {}, "required": [] });
            merge(schema, &derived, &mut merged);
            *schema = merged;
        }
        // Each listing has a copy of its item's schema, which would become a type of its own.
        if let Some(item) = name.strip_prefix("Items_") {
            schema["properties"]["items"]["items"] = json!({ "$ref": format!("{PREFIX}{item}") });
        }
        // They are in Rust's form, and make a field required in TypeScript. The descriptions state them.
        for (_, property) in schema.get_mut("properties").into_iter().flat_map(fields) {
            property.as_object_mut().map(|property| property.remove("default"));
        }
    }
}

/// Adds the fields of a struct, and of those that it flattens.
fn merge(part: &Value, schemas: &Value, merged: &mut Value) {
    if let Some(name) = part["$ref"].as_str().and_then(|reference| reference.strip_prefix(PREFIX)) {
        return merge(&schemas[name], schemas, merged);
    }
    part["allOf"].as_array().into_iter().flatten().for_each(|inner| merge(inner, schemas, merged));
    for (name, property) in part["properties"].as_object().into_iter().flatten() {
        merged["properties"][name] = property.clone();
    }
    if let (Some(all), Some(more)) = (merged["required"].as_array_mut(), part["required"].as_array()) {
        all.extend_from_slice(more);
    }
    if let Some(description) = part.get("description") {
        merged["description"] = description.clone();
    }
}
