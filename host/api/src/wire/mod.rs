//! The JSON and the query strings of the API. Names here are promises.
#![allow(missing_docs, reason = "the names are those of docs/reference/commands.md")]

mod batches;
mod connections;
mod control;
mod drupal;
mod files;
mod handler_settings;
mod handlers;
mod headers;
mod jobs;
mod jobs_query;
mod json_text;
mod limit;
mod logs;
mod new_job;
mod operations;
mod page;
mod queues;
mod replies;
mod schedules;
mod secrets;
mod state;
mod steps;
mod tenants;
mod text;
mod time_flag;
mod tokens;

pub(crate) use self::text::{text_or_base64, texts, time};
pub use self::{
    batches::*, connections::*, control::*, drupal::*, files::*, handler_settings::*, handlers::*,
    headers::*, jobs::*, jobs_query::*, limit::*, logs::*, new_job::*, operations::*, page::*, queues::*,
    replies::*, schedules::*, secrets::*, state::*, steps::*, tenants::*, time_flag::*, tokens::*,
};
