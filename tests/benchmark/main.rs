//! The figures in `docs/internals/performance.md`, measured through the real binary. Run it with `scripts/benchmark`.

mod api_flood;
mod chart;
mod confinement;
mod connections;
mod cores;
mod drain;
mod files;
mod flow;
mod footprint;
mod handlers;
mod headline;
mod measures;
mod mediawiki;
mod noisy_neighbours;
mod options;
mod peers;
mod production;
#[allow(dead_code, reason = "the toolchain tests use the rest")]
#[path = "../toolchains/project.rs"]
mod project;
mod reaction;
mod restart;
mod samples;
mod scale;
mod server;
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
    ("large", headline::measure_large),
    ("start", headline::measure_start),
    ("thumbnail", thumbnail::measure),
    ("options", options::measure),
    ("append-only", production::measure_append_only),
    ("distant", production::measure_distant),
    ("cores", cores::measure),
    ("confinement", confinement::measure),
    ("enqueue", headline::measure_enqueue),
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

/// The parts that run when none is named.
const HEADLINE: [&str; 4] = ["drain", "large", "start", "thumbnail"];

fn main() -> ExitCode {
    let mut chosen: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    if chosen.is_empty() {
        chosen.extend(HEADLINE.map(Into::into));
    }
    let parts = PARTS.iter().filter(|(name, _)| chosen.iter().any(|it| it == name || it == "all"));
    let met: Vec<_> = parts.map(|(_, measure)| measure()).collect();
    if met.is_empty() || met.contains(&false) {
        eprintln!(
            "a target was missed, or nothing ran; the parts are `all` and {:?}",
            Vec::from_iter(PARTS.iter().map(|(name, _)| name))
        );
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
