//! A rolling upgrade: the daemons of release 0.1.0 and today's work one Redis, through faults.

use jobcell_test_support::{Topology, repository};

use crate::{
    audit::Loses,
    daemons::Machine,
    faults::Fault::{self, *},
    network::NetworkFault::*,
    run::{Run, SetUp, setting},
    site::BINARY,
};

const FAULTS: [Fault; 7] = [
    KillDaemon,
    FreezeDaemon,
    KillRedis,
    LoseReplies,
    Network(CutDaemon),
    Network(CutReplies),
    Network(SlowDaemon),
];

#[test]
#[ignore = "scripts/faults builds that release from the history, and runs this"]
fn a_rolling_upgrade_from_the_first_release_loses_nothing() {
    let released =
        |name: &str| repository().join("target/tools/release-0.1.0").join(name).display().to_string();
    let set_up = SetUp {
        binary: released("jobcell"),
        puppet: released("puppet.wasm"),
        ..SetUp::new(Topology::Standalone, 0)
    };
    let (mut run, rounds) = (Run::start_with_plain_load(set_up), setting("FAULT_ROUNDS", 1) as usize);
    run.inject_rounds(&FAULTS[..2], 1);

    upgrade(&mut run, 0);
    run.inject_rounds(&FAULTS, rounds);
    let listed = run.site.json_lines(&["daemons"]);
    for (daemon, version) in run.daemons.iter().zip([env!("CARGO_PKG_VERSION"), "0.1.0"]) {
        assert!(
            listed.iter().any(|it| it["pid"] == daemon.process.0.id() && it["version"] == version),
            "{listed:?}"
        );
        daemon.wait_for_log("handler loaded");
    }

    upgrade(&mut run, 1);
    run.add_newer_load();
    run.inject_rounds(&FAULTS, 1);
    run.audit().assert_sound(Loses::Nothing);
}

fn upgrade(run: &mut Run, number: usize) {
    run.daemons[number].stop().ok();
    run.binaries[number] = BINARY.into();
    run.restart(number, Machine::Sound);
}
