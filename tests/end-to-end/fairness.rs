//! No tenant can starve another of CPU, slots or memory. The benchmark has the figures.

use jobcell_test_support::{wait_for, wait_until};

use crate::{
    site::{Site, assert_contains},
    tenants::acme,
};

#[test]
fn cpu_follows_weights_and_long_jobs_are_charged_as_they_run() {
    let site = Site::new();
    site.deploy_puppet("work", &["--all-tenants", "--timeout", "1h"]);
    for (tenant, weight) in [("heavy", "3"), ("light", "1")] {
        site.ok(&["tenant", "create", tenant, "--weight", weight]);
        site.flood(tenant, "work", "spin", 1000);
    }
    let mut daemon = site.serve(&["--grace", "0s"]);
    let used = || ["heavy", "light"].map(|tenant| site.used(tenant, "cpu_us") as f64);
    wait_until("some seconds of CPU time", || used().iter().sum::<f64>() > 4e6);
    // While it runs, one tenant's figure can be newer than the other's.
    daemon.stop().ok();
    let [heavy, light] = used();
    let ratio = heavy / light;
    assert!((2.0..4.5).contains(&ratio), "{ratio}");
}

#[test]
fn a_quiet_tenant_gets_through_a_flood_of_endless_loops_or_sleepers() {
    for (payload, claimed) in [("spin", 2), ("sleep 3000000", 14)] {
        let site = acme(&[], &["--timeout", "1h"]);
        site.deploy_puppet("quiet", &["--tenant", "default"]);
        site.flood("acme", "work", payload, 5000);
        let _daemon = site.serve(&["--concurrency", "16"]);
        wait_for("the flood to run", || (site.count("work", "claimed") >= claimed).then_some(()));
        for job in ["compute 5", "sleep 1"] {
            assert_eq!(site.ok(&["enqueue", "quiet", job, "--wait", "--tenant", "default"]), job);
        }
        assert!(site.count("work", "claimed") <= 14);
    }
}

#[test]
fn a_tenant_runs_no_more_jobs_at_once_than_its_ceiling() {
    let site = acme(&["--max-concurrency", "2"], &[]);
    site.flood("acme", "work", "sleep 200", 8);
    site.ok(&["serve", "--until-idle"]);
    let time = |job: &serde_json::Value, field: &str| {
        job[field].as_str().unwrap().parse::<jiff::Timestamp>().unwrap().as_millisecond()
    };
    let jobs = site.json_lines(&["jobs", "--type", "work", "--state", "done"]);
    assert!(time(&jobs[0], "finished_at") - time(&jobs[7], "started_at") >= 800, "{jobs:?}");
}

#[test]
fn a_thousand_jobs_that_each_want_their_whole_allowance_all_finish_within_the_budget() {
    let site = acme(&[], &["--memory", "8MiB", "--max-attempts", "1"]);
    site.flood("acme", "work", "hold 6", 1000);
    let daemon = site.serve(&["--memory-budget", "80MiB"]);
    let before = daemon.kib("VmHWM");
    site.wait_for_count("work", "done", 1000);
    assert_contains(&daemon.log(), &["the memory budget ran out"]);
    assert!(daemon.kib("VmHWM") < before + (160 << 10), "{before} KiB grew to {} KiB", daemon.kib("VmHWM"));

    site.deploy_puppet("work", &["--memory", "512MiB", "--max-attempts", "1"]);
    assert_contains(
        &site.refused(&["enqueue", "work", "allocate", "--wait"]),
        &["(memory)", "--memory-budget"],
    );
}

#[test]
fn a_tenant_with_very_many_types_loses_only_its_own_gauges_and_that_is_said() {
    let site = acme(&["--unset", "max-types"], &[]);
    site.with_client(async |client| {
        for number in 0..5100 {
            let queue = client.tenant("acme").unwrap().queue(&format!("type-{number}")).unwrap();
            queue.enqueue(jobcell_queue::NewJob::new("")).await.unwrap();
        }
    });
    site.flood("default", "quiet", "", 2);
    let token = crate::api::token(&site, "default", "metrics");
    let (_, metrics) = crate::api::get(&site.serve(&[]), "/metrics", Some(&token));
    assert_contains(&metrics, &[r#"jobcell_jobs{tenant="default",type="quiet",source="",state="ready"} 2"#]);
    let uncounted = metrics.lines().find_map(|line| line.strip_prefix("jobcell_uncounted_queues "));
    assert!(uncounted.unwrap().parse::<u32>().unwrap() > 100);
}
