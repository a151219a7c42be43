//! Completes the OpenAPI document that the routes have made.

use serde_json::{Value, json};
use utoipa::{
    PartialSchema,
    openapi::{
        Info, OpenApi,
        security::{Http, HttpAuthScheme, SecurityScheme},
    },
};

use super::{json::fields, operations, schemas};
use crate::wire;

const ABOUT: &str = "Durations read 30s, and sizes 64MiB. Accept fields, states and causes that you do not know. \
    Each operation's security requirement names the scope that its token needs; `admin` includes all, and `operator` \
    is an `admin` token of the tenant `default`.";

pub(crate) fn complete(mut document: OpenApi) -> Value {
    document.info =
        Info::builder().title("jobcell").version(env!("CARGO_PKG_VERSION")).description(Some(ABOUT)).build();
    let components = document.components.get_or_insert_default();
    components.add_security_scheme("token", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
    components.schemas.insert("Problem".into(), wire::Problem::schema());
    components.schemas.insert("State".into(), jobcell_queue::State::schema());

    let mut document = json!(document);
    for (path, item) in fields(&mut document["paths"]) {
        fields(item).for_each(|(_, operation)| operations::complete(path, operation));
    }
    schemas::simplify(&mut document["components"]["schemas"]);
    document
}
