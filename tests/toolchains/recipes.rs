//! The examples that `docs/handlers/recipes.md` points to, each run by its own script.

use std::path::Path;

use jobcell_test_support::repository;

use crate::{
    project::{BUILD_DEADLINE, Project},
    site::{BINARY, Site, assert_contains},
};

/// What the example's script prints. Only `platform` reads the address that it is given.
fn run(example: &str) -> String {
    let project = Project::empty(Site::new());
    let daemon = project.site.serve(&[]);
    let script = repository().join("guest-examples").join(example).join("run");
    let path =
        format!("{}:{}", Path::new(BINARY).parent().unwrap().display(), std::env::var("PATH").unwrap());
    let mut command = project.command(script.to_str().unwrap(), &[&daemon.url()]);
    let printed = project.site.spawn(command.env("PATH", path)).finish_within(BUILD_DEADLINE).ok();
    assert_eq!(project.site.column(&["tenant", "list"], "name"), ["default"]);
    printed
}

/// What was printed in the step whose title begins so, with one space between the columns of tables.
#[track_caller]
fn step(printed: &str, title: &str) -> String {
    let Some(text) = printed.split("\n== ").find(|text| text.starts_with(title)) else {
        panic!("there is no step {title:?} in:\n{printed}");
    };
    let lines = text.lines().skip(1).map(|line| Vec::from_iter(line.split_whitespace()).join(" "));
    Vec::from_iter(lines).join("\n")
}

#[test]
fn webhooks_reach_each_customer_in_order_after_an_outage() {
    let printed = run("customer-webhooks");
    let events =
        |customer: &str| [1, 2, 3].map(|paid| format!("{customer} got {{\"paid\": {paid}}}")).join("\n");
    assert_eq!(step(&printed, "The bakery is not held up"), events("bakery"));
    assert_contains(
        &step(&printed, "Find who is stuck"),
        &["florist 3 deliver.", "garage 3 deliver.", "delayed error: the endpoint answered 503"],
    );
    assert_contains(&step(&printed, "The florist is back"), &["promoted 1 job"]);
    assert_contains(&step(&printed, "The garage has closed"), &["cancelled 3 jobs"]);
    let end = step(&printed, "No backlog is left");
    assert!(end.ends_with(&format!("still to run\n{}\n{}", events("bakery"), events("florist"))), "{end}");
}

#[test]
fn an_import_is_summed_once_its_failed_chunk_has_been_retried() {
    let printed = run("csv-import");
    assert_contains(
        &step(&printed, "One chunk fails"),
        &["1 of 4 chunks failed\nimport-chunk.", "order 107 is in CHF", "3 succeeded, 1 failed"],
    );
    assert_contains(&step(&printed, "The other chunks"), &["orders/106 13 {\"cents\":760}\norders/110"]);
    assert_contains(&step(&printed, "Set the missing rate"), &["retried 1 job"]);
    // The Z ends the time of the expiry.
    assert_contains(
        &step(&printed, "Now that all have succeeded"),
        &["4 succeeded, 0 failed", "Z imported 10 orders, worth 295.00 EUR"],
    );
}

#[test]
fn a_failed_night_and_a_paused_one_report_their_own_days() {
    let printed = run("nightly-report");
    assert_contains(
        &step(&printed, "In the night after 4 March"),
        &["ALERT: start-report.", "is abandoned: the sales of 2025-03-04", "tick 2025-03-04T23:30:00"],
    );
    assert_contains(&step(&printed, "Pause the schedule"), &["Europe/Berlin paused"]);
    assert_contains(&step(&printed, "The sales arrive"), &["retried 1 job"]);
    let reports = step(&printed, "Every day has its report");
    let rows = Vec::from_iter(reports.lines().filter(|line| line.starts_with("reports/")));
    assert_eq!(rows.len(), 3, "{reports}");
    assert_contains(rows[0], &["reports/2025-03-03", "north 30 EUR, south 5 EUR"]);
    assert_contains(rows[1], &["reports/2025-03-04", "north 40 EUR, south 6 EUR"]);
    assert_contains(rows[2], &["reports/2025-03-05", "north 50 EUR, south 7 EUR"]);
}

#[test]
fn a_platform_s_customer_mends_its_own_job_within_the_operator_s_limit() {
    let printed = run("platform");
    assert_contains(
        &step(&printed, "The customers deploy"),
        &["bread costs 350 cents", "a bunch of tulips costs 900 cents"],
    );
    assert_contains(
        &step(&printed, "A token stops"),
        &["the token is only for quote", "lacks the scope `admin`", "the token expired"],
    );
    assert_contains(&step(&printed, "The operator limits"), &["limited this type to a concurrency of 2"]);
    assert_contains(
        &step(&printed, "A job of the bakery fails"),
        &["KeyError: 'cake' (at quote.py:10)", "there is no job quote."],
    );
    assert_contains(
        &step(&printed, "The bakery deploys a fix"),
        &["limit still holds: concurrency 2", "retried 1 job", "cake costs 1200 cents"],
    );
    assert_contains(&step(&printed, "The operator sees"), &["example-bakery quote", "quote: concurrency 2"]);
    assert_contains(
        &step(&printed, "The florist leaves"),
        &["deleted the tenant example-florist", "example-florist quote 1 1", "the token is not valid"],
    );
}
