//! What a release has stored or has been built against works in every later one. Add to these; change none.

use jobcell_test_support::{HttpMock, repository, test_guest};
use serde_json::{Value, json};

use crate::{
    api::get,
    site::{Site, assert_contains, causes},
};

#[test]
fn a_guest_built_against_wit_1_1_0_runs() {
    let (site, service) = (Site::new(), HttpMock::start(|request, _| ("201 Made", request.body.clone())));
    let (component, url) = (test_guest("frozen").display().to_string(), service.url());
    site.ok(&[
        "deploy",
        &component,
        "--type",
        "old",
        "--allow-state",
        "--allow-children",
        "--allow-http",
        &url,
    ]);
    site.ok(&["config", "set", "colour", "red", "--type", "old"]);
    site.set_secret("key", "hunter2", &["--type", "old"]).ok();
    let _daemon = site.serve(&[]);
    assert_eq!(site.ok(&["enqueue", "old", &url, "--wait"]), "default old 1/5 red hunter2 3 201 hello");
    assert_eq!(site.json(&["jobs", "--type", "next", "--state", "delayed"])["priority"], "low");
}

/// The file has Redis commands, a line each, and in its first line the ids of its jobs and a token. The handler of
/// `echo` is a module that copies stdin to stdout. Each job's payload is its name in that line.
#[test]
fn format_1_opens_whole_and_drains() {
    let site = Site::new();
    let dump = std::fs::read_to_string(repository().join("tests/formats/1.jsonl")).unwrap();
    let (names, commands) = dump.split_once('\n').unwrap();
    for command in commands.lines() {
        let words: Vec<String> = serde_json::from_str(command).unwrap();
        site.redis().run(&Vec::from_iter(words.iter().map(String::as_str)));
    }
    let names: Value = serde_json::from_str(names).unwrap();
    let of_acme = |arguments: &[&str]| site.json(&[arguments, &["--tenant", "acme"]].concat());
    let id = |name: &str| names[name].as_str().unwrap();
    let job = |name: &str| of_acme(&["job", id(name)]);

    site.ok(&["check"]);
    for state in
        ["ready", "delayed", "waiting", "claimed", "done", "abandoned", "cancelled", "superseded", "expired"]
    {
        assert_eq!(job(state)["state"], state);
    }
    assert_eq!((causes(&job("abandoned")), &job("done")["result"]), (vec!["trap"], &json!("done")));
    assert_eq!(of_acme(&["enqueue", "echo", "--dedup", "twin"])["id"], id("twin"));
    assert_eq!(of_acme(&["tenant", "show", "acme"])["weight"], 3);
    assert_eq!(of_acme(&["schedule", "show", "yearly"])["time_zone"], "Europe/Paris");
    assert_eq!(of_acme(&["state", "get", "kept"])["value"], "7");
    assert_contains(&site.ok(&["handler", "show", "echo", "--tenant", "acme"]), &["colour", "key"]);
    assert_contains(&site.ok(&["doctor"]), &["every stored secret can be read"]);

    of_acme(&["retry", id("abandoned")]);
    of_acme(&["resume", "echo"]);
    site.ok(&["serve", "--until-idle"]);
    for name in ["ready", "delayed", "waiting", "claimed", "abandoned", "twin", "high", "low", "batched"] {
        assert_eq!([&job(name)["state"], &job(name)["result"]], ["done", name]);
    }
    assert_eq!(
        (site.count("report", "ready"), &of_acme(&["batch", "show", id("batch")])["succeeded"]),
        (1, &json!(1))
    );
    site.ok(&["rollback", "echo", "--tenant", "acme"]);
    site.ok(&["check"]);
    assert_eq!(get(&site.serve(&[]), "/v1/queues", Some(id("token"))).0, 200);
}
