//! Completes the OpenAPI document with what all routes have in common.

use utoipa::{
    PartialSchema,
    openapi::{
        Content, Info, OpenApi, Ref, Required, ResponseBuilder,
        path::{Operation, ParameterBuilder, ParameterIn},
        security::{Http, HttpAuthScheme, SecurityScheme},
    },
};

use crate::wire;

const ABOUT: &str = "Durations read 30s, and sizes 64MiB. Accept fields, states and causes that you do not know. \
    Each operation's security requirement names the scope that its token needs; `admin` includes all, and `operator` \
    is an `admin` token of the tenant `default`.";

pub(crate) fn complete(mut document: OpenApi) -> OpenApi {
    document.info =
        Info::builder().title("jobcell").version(env!("CARGO_PKG_VERSION")).description(Some(ABOUT)).build();
    let components = document.components.get_or_insert_default();
    components.add_security_scheme("token", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
    components.schemas.insert("Problem".into(), wire::Problem::schema());
    for (path, item) in &mut document.paths.paths {
        let operations = [&mut item.get, &mut item.put, &mut item.post, &mut item.patch, &mut item.delete];
        operations.into_iter().flatten().for_each(|operation| complete_operation(path, operation));
    }
    document
}

fn complete_operation(path: &str, operation: &mut Operation) {
    let text = |name: &str, place| {
        ParameterBuilder::new().name(name).parameter_in(place).schema(Some(String::schema()))
    };
    let in_path = path.split('/').filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}'));
    let in_path = in_path.map(|name| text(name, ParameterIn::Path).required(Required::True));
    let tenant = text(wire::TENANT_HEADER, ParameterIn::Header)
        .description(Some("For the operator: the tenant to act on"));
    operation.parameters.get_or_insert_default().extend(in_path.chain([tenant]).map(|it| it.build().into()));

    let problem = Content::new(Some(Ref::from_schema_name("Problem")));
    let refusal = ResponseBuilder::new()
        .description("What happened, and how to fix it")
        .content("application/problem+json", problem);
    operation.responses.responses.insert("default".into(), refusal.into());
}
