//! `call` and `map`.

use jobcell_test_support::wait_until;

use super::{ended, failure, id, result, start, steps};
use crate::site::{Site, assert_contains};

fn child_of(site: &Site, parent: &str) -> String {
    site.wait_for_state(parent, "waiting")["steps"][0]["children"]["id"].as_str().unwrap().into()
}

#[test]
fn a_queue_with_a_concurrency_of_one_can_call_itself() {
    let (site, _daemon) = start(&["--concurrency", "1"]);
    assert_eq!(result(&site, "call a flow say 1|call b flow say 2; map none flow 0; say 3"), "1 2 3");
}

#[test]
fn a_child_that_does_not_succeed_wakes_its_parent_with_an_error() {
    let (site, _daemon) = start(&[]);
    for (command, state) in [
        (&["cancel"][..], "cancelled"),
        (&["purge", "--state", "ready"], "cancelled"),
        (&["queue", "delete"], "cancelled"),
    ] {
        let parent = site.enqueue("flow", "try call ship idle or say noticed");
        let child = child_of(&site, &parent);
        assert_contains(&site.ok(&["why", &parent]), &[&format!("waits for its child {child}")]);
        assert_eq!(site.job(&child)["parent"], parent);
        site.ok(&[command, if command[0] == "queue" { &["idle"] } else { &["--type", "idle"] }].concat());
        assert_eq!(
            site.wait_for_state(&parent, "done")["result"],
            format!("noticed[the step `ship` failed: its child {child} is {state}]")
        );
    }
    assert_contains(
        &failure(&ended(&site, "call ship flow fail-unless x")),
        &["is abandoned (rejected): not yet"],
    );
    assert_contains(&failure(&ended(&site, "call ship flow big 1048577")), &["its result is over 1 MiB"]);
    site.ok(&["check"]);
}

#[test]
fn a_retried_map_sends_only_the_children_that_have_failed() {
    let (site, _daemon) = start(&[]);
    (1..5)
        .for_each(|number| drop(site.ok(&["config", "set", &format!("ok{number}"), "1", "--type", "flow"])));
    let job = ended(&site, "map all flow 5 run it fail-unless ok{}, add n, say {}");
    assert_contains(&failure(&job), &["the step `all` failed: its child flow.", "-0000 is abandoned"]);
    site.ok(&["config", "set", "ok0", "1", "--type", "flow"]);
    site.ok(&["retry", id(&job)]);
    assert_eq!(site.wait_for_state(id(&job), "done")["result"], "0,1,2,3,4");
    assert_eq!(site.ok(&["state", "get", "n"]), "5");
}

#[test]
fn a_child_s_finished_steps_stay_finished_whoever_is_retried() {
    let (site, _daemon) = start(&[]);
    for (name, charges) in [("parent", "1"), ("child", "1"), ("both", "1"), ("purged", "2")] {
        let job =
            ended(&site, &format!("call it flow run charge add {name}|run ship fail-unless {name}, say ok"));
        let child = job["steps"][0]["children"]["id"].as_str().unwrap();
        site.ok(&["config", "set", name, "1", "--type", "flow"]);
        match name {
            "both" => drop(site.ok(&["retry", "--type", "flow"])),
            "purged" => drop(
                site.ok(&["cancel", child]) + &site.ok(&["purge", "--type", "flow", "--state", "cancelled"]),
            ),
            "child" => {
                site.ok(&["retry", child]);
                site.wait_for_state(child, "done");
            }
            _ => {}
        }
        if name != "both" {
            site.ok(&["retry", id(&job)]);
        }
        assert_eq!(site.wait_for_state(id(&job), "done")["result"], "ok", "{name}");
        assert_eq!(site.ok(&["state", "get", name]), charges, "{name}");
        assert_eq!(site.count("flow", "abandoned"), 0, "{name}");
    }
    site.ok(&["check"]);
}

#[test]
fn cancelling_a_run_cancels_the_children_that_it_waits_for_wherever_they_are() {
    let (site, _daemon) = start(&[]);
    site.deploy_with_steps("part", &[]);
    for (code, state) in [
        ("wait go", "waiting"),
        ("sleep long 100000", "delayed"),
        ("run slow pause 20000", "claimed"),
        ("call deeper idle", "waiting"),
    ] {
        let parent = site.enqueue("flow", &format!("map all part 3 {code}"));
        site.wait_for_count("part", state, 3);
        site.ok(&["cancel", &parent]);
        site.wait_for_count("part", state, 0);
    }
    site.wait_for_count("idle", "ready", 0);
    assert_eq!(site.column(&["jobs", "--type", "idle"], "state"), ["cancelled"; 3]);

    for command in [&["cancel", "--type", "flow"][..], &["queue", "delete", "flow"]] {
        let parent = site.enqueue("flow", "map all idle 1200");
        site.wait_for_state(&parent, "waiting");
        assert_eq!(site.count("idle", "ready"), 1200);
        site.ok(command);
        site.wait_for_count("idle", "ready", 0);
    }
    site.ok(&["check"]);
}

#[test]
fn a_map_of_ten_thousand_gives_its_results_in_order_and_resumes_once() {
    let (site, _daemon) = start(&["--log-all"]);
    site.deploy_with_steps("part", &[]);
    site.ok(&["pause", "part"]);
    let parent = site.enqueue("flow", "map all part 10000 say {}");
    site.wait_for_state(&parent, "waiting");
    assert_contains(&site.ok(&["why", &parent]), &["10000 of its 10000 children"]);
    site.ok(&["resume", "part"]);
    let job = site.wait_for_state(&parent, "done");
    assert_eq!(job["result"], Vec::from_iter((0..10_000).map(|it| it.to_string())).join(","));
    assert_eq!(steps(&job), "all:done:1");
    wait_until("the log", || site.column(&["logs"], "outcome").contains(&"done".into()));
    assert_eq!(site.column(&["logs"], "outcome"), ["waiting", "done"]);
}
