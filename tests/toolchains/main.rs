//! Handlers built by their real toolchains, outside the checkout. A binary of its own, because a build takes
//! every core and would hold up the other tests.

mod clients;
mod connections;
mod dashboard;
mod edit_loop;
mod examples;
mod packages;
mod project;
mod real_programs;
mod recipes;
mod releases;
mod sdks;
#[path = "../end-to-end/site.rs"]
#[allow(dead_code, reason = "the end-to-end tests use the rest")]
mod site;
mod source;
mod standards;
mod steps;
mod templates;
