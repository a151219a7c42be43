//! Every recording of a real PHP queue drains, with the right payloads.

use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use jobcell_test_support::repository;
use serde_json::{Value, json};

use crate::site::Site;

const DAY: i64 = 24 * 3600;

/// Loads each capture of a folder as if it were a day old, so that its delays and leases have ended.
fn each_capture(folder: &str, test: impl Fn(&Site, &str, &Value)) -> usize {
    let site = Site::new();
    let files = fs::read_dir(repository().join("tests/captures").join(folder))
        .unwrap()
        .map(|file| file.unwrap().path());
    let loaded = files.map(|file| {
        let capture: Value = serde_json::from_slice(&fs::read(&file).unwrap()).unwrap();
        let shift = jiff::Timestamp::now().as_second() - DAY - capture["captured_at"].as_i64().unwrap();
        site.redis().run(&["FLUSHALL"]);
        for words in capture["commands"].as_array().unwrap() {
            let mut command = redis::Cmd::new();
            for (position, word) in words.as_array().unwrap().iter().enumerate() {
                match (words[0].as_str().unwrap(), word.as_str()) {
                    ("ZADD", Some(score)) if position >= 2 && position % 2 == 0 => {
                        command.arg(score.parse::<i64>().unwrap() + shift)
                    }
                    ("EXPIRE", Some("30")) => command.arg(0),
                    (_, Some(text)) => command.arg(text),
                    (_, None) => {
                        command.arg(BASE64_STANDARD.decode(word["base64"].as_str().unwrap()).unwrap())
                    }
                };
            }
            command.exec(&mut site.redis().connection()).unwrap();
        }
        println!("{}", file.display());
        test(&site, file.file_stem().unwrap().to_str().unwrap(), &capture);
    });
    loaded.count()
}

/// Runs all that is queued through a handler that returns its payload.
fn drain(site: &Site) -> Vec<Value> {
    let queues = site.json_lines(&["status"]);
    let job_types: std::collections::BTreeSet<_> =
        queues.iter().map(|queue| queue["type"].as_str().unwrap()).collect();
    for job_type in &job_types {
        site.deploy_puppet(job_type, &[]);
        site.ok(&["retry", "--type", job_type]);
    }
    site.ok(&["check"]);
    site.ok(&["serve", "--until-idle"]);
    site.ok(&["check"]);
    let results = job_types.iter().flat_map(|job_type| site.results(job_type));
    results.map(|json| serde_json::from_str(&json).unwrap()).collect()
}

#[track_caller]
fn assert_same(mut found: Vec<Value>, mut expected: Vec<Value>) {
    found.sort_by_key(Value::to_string);
    expected.sort_by_key(Value::to_string);
    assert_eq!(found, expected);
}

#[test]
fn every_mediawiki_capture_drains() {
    let wikis = ["testwiki", "my?hwiki-pre_", "db-mediawiki-", "db-other-p_"];
    let count = each_capture("mediawiki", |site, name, capture| {
        site.configure(&wikis.map(|domain| format!("[[mediawiki]]\ndomain = '{domain}'\n")).concat());
        let stored: usize = site
            .redis()
            .keys("*:jobqueue:*:h-data")
            .iter()
            .map(|key| site.redis().query::<usize>(&["HLEN", key]))
            .sum();
        let payloads = drain(site);
        assert_eq!(site.redis().keys("*:jobqueue:*:[lzh]-*"), [""; 0]);

        // What MediaWiki itself read back, except where its JSON could not say it.
        let mut expected: Vec<_> =
            capture["jobs"].as_array().into_iter().flatten().map(|job| job["params"].clone()).collect();
        // Its reader also makes up a request id for a job that was stored without one.
        let in_text = capture["commands"].to_string();
        for params in expected.iter_mut().filter(|_| name != "non-ascii") {
            params
                .as_object_mut()
                .unwrap()
                .retain(|key, id| key != "requestId" || in_text.contains(id.as_str().unwrap()));
        }
        match name {
            "odd-names" => {
                return assert_same(
                    payloads.iter().map(|params| params["n"].clone()).collect(),
                    vec![json!(1), json!(2), json!(3)],
                );
            }
            "real-edit" | "real-edit-1.43" => {
                assert!(
                    payloads.len() == stored && payloads.iter().all(|params| params["title"].is_string())
                );
                return assert!(
                    payloads
                        .iter()
                        .any(|params| params["table"] == "templatelinks" && params["namespace"] == 10)
                );
            }
            "root-job" => expected.retain(|params| params["n"].as_i64() > Some(2)),
            "references" => {
                expected[0]["odd"] = json!([{"$float": "INF"}, {"$float": "-INF"}, {"$float": "NAN"}])
            }
            "non-ascii" => {
                let binary = expected.iter_mut().find(|params| params.get("raw").is_some()).unwrap();
                (binary["raw"], binary["latin1"]) =
                    (json!({"$bytes": "//4AgA=="}), json!({"$bytes": "Y2Fm6Q=="}));
            }
            _ => assert_eq!(expected.len(), stored),
        }
        assert_same(payloads, expected);
    });
    assert_eq!(count, 15);
}

#[test]
fn every_drupal_capture_drains() {
    let values = json!([
        {"text": "Zażółć 日本語 🦀", "raw": {"$bytes": "/wA="}, "list": [1, [2.5, null, true]], "map": {"12": "a", "7": "b"}},
        null,
        {"$class": "Example\\Task", "id": 7, "label": "x", "secret": "y"},
        [{"k": 1}, {"k": 1}],
        {"$class": "Example\\Kind", "$case": "Mail"},
        {"$class": "Example\\Legacy", "$serialized": "any}bytes"},
    ]);
    let test = |site: &Site, name: &str, _: &Value| {
        let layout = [("2.x", "7.x-2"), ("3.x", "7.x-3"), ("", "8")]
            .into_iter()
            .find(|(start, _)| name.starts_with(start))
            .unwrap()
            .1;
        site.configure(&format!("[[drupal]]\nlayout = '{layout}'\nqueues = ['demo']\nclaim_ttl = '1s'"));
        let expected = match name.rsplit('-').next().unwrap() {
            "lifecycle" => vec![],
            "values" => values.as_array().unwrap()[..if layout == "8" { 6 } else { 4 }].to_vec(),
            _ => vec![json!({"n": 1}), json!("two"), json!(3)],
        };
        assert_same(drain(site), expected);

        // Only the counter is left of Drupal's keys.
        let left: Vec<_> =
            site.redis().keys("*demo:*").into_iter().filter(|key| !key.starts_with("jobcell:")).collect();
        match layout {
            "8" => assert_eq!(
                left.iter().filter(|key| !key.contains(":lease:")).collect::<Vec<_>>(),
                ["drupal:queue:demo:counter"]
            ),
            _ => assert_eq!(
                (left.len(), site.redis().query::<Vec<String>>(&["HKEYS", &left[0]])),
                (1, vec!["seq".to_owned()])
            ),
        }
    };
    assert_eq!(each_capture("drupal7", test) + each_capture("drupal10", test), 16);
}
