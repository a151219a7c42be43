//! Random programs end the same whether their daemon is killed at random points or never.

use std::collections::BTreeMap;

use jobcell_queue::{NewJob, details::Signal};
use jobcell_test_support::wait_until;
use rand::{RngExt, SeedableRng, seq::IndexedRandom};
use rand_chacha::ChaCha8Rng;

use crate::{
    daemons::with_other_script,
    run::{setting, take_turn},
    site::{BINARY, Site},
};

const PROGRAMS: usize = 60;
const KILLS: usize = 6;

/// `N` is the program's number. Names repeat, so that steps are told apart by their occurrence.
const OWN_STEPS: [&str; 7] = [
    "run work pause 15, add N, get N",
    "run work pause 15, increase N",
    "run flaky add N, pause 5, fail 2, attempt",
    "run crashy pause 5, add N, panic 2",
    "try run doomed add N, fail or run undo pause 15, add N",
    "same dice random",
    "same clock now",
];

const WAITS: [&str; 5] = [
    "sleep nap 15",
    "wait go 20",
    "wait never 10",
    "call part flow run it add N.parts|say 1",
    "map parts flow 3 run it pause 5, add N.parts, say {}",
];

fn programs(lines: &[&str], random: &mut ChaCha8Rng) -> Vec<String> {
    let program = |number: usize| {
        let chosen = (0..random.random_range(1..25)).map(|_| *lines.choose(random).unwrap());
        Vec::from_iter(chosen).join("; ").replace('N', &number.to_string())
    };
    (0..PROGRAMS).map(program).collect()
}

/// Each program's result, and each key of the state.
fn endings(
    binary: &str,
    programs: &[String],
    kills: usize,
    random: &mut ChaCha8Rng,
) -> BTreeMap<String, String> {
    let site = Site::new();
    site.deploy_with_steps(
        "flow",
        &["--allow-state", "--max-attempts", "2", "--backoff", "1ms", "--keep-results", "100000"],
    );
    let ids = site.with_client(async |client| {
        let queue = client.queue("flow").unwrap();
        let enqueued = queue.enqueue_many(programs.iter().cloned().map(NewJob::new)).await.unwrap();
        for (job, payload) in enqueued.iter().flat_map(|job| [(job, "one"), (job, "two")]) {
            queue.signal(&job.id, &Signal::new("go", payload)).await.unwrap();
        }
        Vec::from_iter(enqueued.into_iter().map(|job| job.id))
    });
    let serve = |flags: &[&str]| {
        site.spawn(
            &mut site.command(binary, &[&["serve", "--lease", "1s", "--concurrency", "8"], flags].concat()),
        )
    };
    for _ in 0..kills {
        let (daemon, goal) = (serve(&[]), site.redis().calls("evalsha") + random.random_range(150..250));
        wait_until("the daemon to get somewhere", || site.redis().calls("evalsha") > goal);
        drop(daemon);
    }
    serve(&["--until-idle"]).finish().ok();

    let mut endings = BTreeMap::from_iter(
        site.json_lines(&["state", "list"]).iter().map(|it| (it["key"].to_string(), it["value"].to_string())),
    );
    let mut interrupted = 0;
    for (program, id) in programs.iter().zip(ids) {
        let job = site.job(id.as_str());
        interrupted += usize::from(job["failures"].to_string().contains("lease-expired"));
        endings.insert(program.clone(), format!("{} {}", job["state"], job["result"]));
    }
    assert!(interrupted >= kills, "only {interrupted} runs were interrupted");
    endings
}

fn differences(binary: &str, lines: &[&str]) -> Vec<String> {
    let (_turn, mut random) = (take_turn(), ChaCha8Rng::seed_from_u64(setting("FAULT_SEED", 1)));
    let programs = programs(lines, &mut random);
    let [calm, killed] = [0, KILLS].map(|kills| endings(binary, &programs, kills, &mut random));
    assert!(
        programs.iter().all(|it| calm[it].starts_with("\"done\"") && !calm[it].contains("!=")),
        "{calm:#?}"
    );
    let differing = calm.iter().filter(|(key, value)| killed.get(*key) != Some(value));
    differing.map(|(key, value)| format!("{key}: {:?}, not {value}", killed.get(key))).collect()
}

#[test]
fn random_programs_end_the_same_wherever_they_are_interrupted() {
    assert_eq!(differences(BINARY, &[&OWN_STEPS[..], &WAITS].concat()), [""; 0]);
}

#[test]
fn they_do_not_if_the_journal_loses_lines() {
    let site = Site::on(None);
    let forgetful =
        with_other_script(&site, "redis.call('HGET', keys.steps, piece(id, number)) .. lines", "lines");
    assert!(!differences(&forgetful, &OWN_STEPS[..2]).is_empty());
}
