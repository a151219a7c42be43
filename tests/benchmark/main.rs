//! The figures in `docs/performance.md`, measured through the real binary. Run it with `scripts/benchmark`.

mod drain;
mod flow;
mod mediawiki;
#[allow(dead_code, reason = "the toolchain tests use the rest")]
#[path = "../toolchains/project.rs"]
mod project;
mod reaction;
mod restart;
mod samples;
#[allow(dead_code, reason = "the end-to-end tests use the rest")]
#[path = "../end-to-end/site.rs"]
mod site;
mod tenants;

use std::process::ExitCode;

/// Each returns whether its targets were met.
type Part = fn() -> bool;

const PARTS: &[(&str, Part)] = &[
    ("flow", flow::measure),
    ("restart", restart::measure),
    ("drain", drain::measure),
    ("mediawiki", mediawiki::measure),
    ("reaction", reaction::measure),
    ("shares", tenants::measure_shares),
    ("latency", tenants::measure_latency),
    ("tenants", tenants::measure_many),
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
