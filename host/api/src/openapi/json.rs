//! Walking through the document as JSON.

use serde_json::Value;

pub(super) fn fields(object: &mut Value) -> impl Iterator<Item = (&String, &mut Value)> {
    object.as_object_mut().into_iter().flatten()
}
