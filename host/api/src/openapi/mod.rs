//! The OpenAPI document.

mod document;
mod json;
mod operations;
mod schemas;

pub(crate) use document::complete;
