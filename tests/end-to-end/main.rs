//! The real binary, with a real Redis and real guests. One test binary, because each takes a while to link.

mod api;
mod captures;
mod commands;
mod daemons;
mod deploy;
mod diagnosis;
mod drupal;
mod effects;
mod examples;
mod fairness;
mod flow;
mod handlers;
mod http;
mod input;
mod logs;
mod mediawiki;
mod private_redis;
mod programs;
mod projects;
mod promises;
mod replay;
mod sandbox;
mod site;
mod telemetry;
mod tenants;
mod versions;
