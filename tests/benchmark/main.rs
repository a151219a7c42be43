//! The figures in `docs/internals/performance.md`, measured through the real binary. Run it with `scripts/benchmark`.

mod api_flood;
mod chart;
mod confinement;
mod connections;
mod drain;
mod files;
mod flow;
mod footprint;
mod handlers;
mod headline;
mod measures;
mod mediawiki;
mod noisy_neighbours;
mod peers;
#[allow(dead_code, reason = "the toolchain tests use the rest")]
#[path = "../toolchains/project.rs"]
mod project;
mod reaction;
mod restart;
mod samples;
mod scale;
#[allow(dead_code, reason = "the end-to-end tests use the rest")]
#[path = "../end-to-end/site.rs"]
mod site;
mod soak;
mod source;
mod steps;
mod tenants;
mod thumbnail;

use std::process::ExitCode;

/// Each returns whether its targets were met.
type Part = fn() -> bool;

const PARTS: &[(&str, Part)] = &[
    ("drain", headline::measure_drain),
    ("confinement", confinement::measure),
    ("large", headline::measure_large),
    ("enqueue", headline::measure_enqueue),
    ("start", headline::measure_start),
    ("thumbnail", thumbnail::measure),
    ("files", files::measure),
    ("inserts", connections::measure_inserts),
    ("outbox", connections::measure_outbox),
    ("rows", connections::measure_rows),
    ("steps", steps::measure_rate),
    ("long-run", steps::measure_long),
    ("sleeping", steps::measure_sleeping),
    ("source", source::measure_deploy),
    ("scripts", source::measure_many),
    ("edit", source::measure_edit),
    ("mediawiki", mediawiki::measure),
    ("backlog", scale::measure_backlog),
    ("tenants", scale::measure_tenants),
    ("status", scale::measure_status),
    ("footprint", footprint::measure),
    ("idle-tenants", tenants::measure_idle),
    ("shares", tenants::measure_shares),
    ("flood", tenants::measure_beside_flood),
    ("api-flood", api_flood::measure),
    ("neighbours", noisy_neighbours::measure),
    ("reaction", reaction::measure),
    ("restart", restart::measure),
    ("flow", flow::measure),
    ("soak", soak::measure),
];

fn main() -> ExitCode {
    let chosen: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let parts = PARTS.iter().filter(|(name, _)| chosen.is_empty() || chosen.iter().any(|it| it == name));
    let met: Vec<_> = parts.map(|(_, measure)| measure()).collect();
    if met.is_empty() || met.contains(&false) {
        eprintln!(
            "a target was missed, or nothing ran; the parts are {:?}",
            Vec::from_iter(PARTS.iter().map(|(name, _)| name))
        );
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
