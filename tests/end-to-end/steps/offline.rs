//! `run`, `export` and `replay` for runs.

use jobcell_test_support::{HttpMock, test_guest};
use serde_json::{Value, json};

use super::{ended, id, start, steps};
use crate::site::{Site, assert_contains};

#[test]
fn run_takes_a_run_to_its_end_and_says_what_it_lacks() {
    let (site, guest) = (Site::on(None), test_guest("steps").display().to_string());
    let code = "run a add n; sleep week 604800000; wait go; wait other 60000; map all label 3; run b get n";
    let given = [
        "--with-signal",
        "go=yes",
        "--with-child-result",
        "label=first",
        "--with-child-result",
        "label=rest",
    ];
    let report = site.json(&[&["run", &guest, code][..], &given].concat());
    assert_eq!(report["result"], "yes timeout first,rest,rest 1");
    assert_eq!(
        (steps(&report).split(' ').count(), &report["state"]),
        (6, &json!([{ "key": "n", "add": 1 }]))
    );

    let lacking = |flags: &[&str]| site.refused(&[&["run", &guest, code], flags].concat());
    assert_contains(&lacking(&["--allow-steps"]), &["the signal `go`", "--with-signal", "cannot go on"]);
    assert_contains(&lacking(&given[..2]), &["the result of a `label` child"]);
}

#[test]
fn a_failed_run_replays_with_its_journal_and_its_failed_step_s_replies() {
    let server = HttpMock::start(|request, _| {
        (if request.path() == "/ship" { "503 Down" } else { "200 OK" }, "paid".into())
    });
    let url = server.url();
    let (site, _daemon) = start(&["--record", "--max-attempts", "2", "--allow-http", &url]);
    for (ending, message) in
        [(format!("GET {url}/ship"), "status 503"), (format!("GET {url}/label, panic"), "as told")]
    {
        let code = format!(
            "run charge GET {url}/charge; call part flow say 1; undo run ship {ending} with run refund GET {url}/refund"
        );
        let job = ended(&site, &code);
        site.ok(&["export", id(&job), "-o", "bug.job"]);
        let sent = server.requests().len();
        let replayed: Value =
            serde_json::from_slice(&site.run(&["replay", "bug.job", "--json"]).stdout).unwrap();
        assert_eq!((&replayed["reproduced"], &replayed["missing"]), (&json!(true), &json!([])), "{replayed}");
        assert_contains(
            replayed["failures"][0]["message"].as_str().unwrap(),
            &["the step `ship` failed", message],
        );
        assert_eq!(
            (steps(&replayed).as_str(), server.requests().len()),
            ("charge:done:1 part:done:1 ship:failed:1 refund:done:1", sent)
        );
    }
}
