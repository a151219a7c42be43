//! The faults of the network. Each returns when the network is whole again.

use std::{thread::sleep, time::Duration};

use jobcell_test_support::{Held, Host, wait_until};
use rand::{RngExt, seq::IndexedRandom};

use crate::run::Run;

const DAEMONS: [Host; 2] = [Host::Daemon(0), Host::Daemon(1)];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum NetworkFault {
    /// From every server.
    CutDaemon,
    /// Its requests arrive, and the replies do not.
    CutReplies,
    CutRequests,
    SlowDaemon,
    /// Requests hang until their senders have given up and sent them again, and arrive after that.
    LateRequests,
    /// From its primary.
    CutReplica,
    SlowReplica,
    /// Daemons and producers still reach it, while another is promoted.
    SplitBrain,
    /// From everybody.
    CutPrimary,
    /// From the other Sentinels.
    CutSentinel,
    /// A failover that one Sentinel does not hear of, while daemons and producers go on asking it.
    StaleSentinel,
}

impl NetworkFault {
    pub(crate) fn inject(self, run: &mut Run, victim: usize, length: Duration) {
        let (network, servers, daemon) = (run.network.clone(), run.servers.hosts(), [Host::Daemon(victim)]);
        let (held, is_one_way) =
            (*[Held::Delivered, Held::Lost].choose(&mut run.random).unwrap(), run.random.random());
        let cut = |one: &[Host], other: &[Host], is_one_way: bool| {
            network.cut(one, other);
            network.cut(if is_one_way { &[] } else { other }, one);
        };
        let slow_down = |one: &[Host], other: &[Host]| {
            network.slow_down(one, other, length / 4);
            network.slow_down(other, one, length / 4);
        };
        let (primary, sentinel) = (run.choose_primary(), Host::Sentinel(run.random.random_range(0..3)));
        let [old, heir] = [primary, primary ^ 1].map(|number| [Host::Redis(number)]);
        let clients = [&DAEMONS[..], &[Host::Client]].concat();
        let promoted = || run.servers.data[primary ^ 1].info("role").is_some_and(|role| role == "master");
        match self {
            Self::CutDaemon => cut(&daemon, &servers, false),
            Self::CutReplies => network.cut(&servers, &daemon),
            Self::CutRequests => network.cut(&daemon, &servers),
            Self::SlowDaemon => slow_down(&daemon, &servers),
            Self::LateRequests => {
                network.cut_open_connections(&clients, &old);
                wait_until("a request to hang", || network.is_felt());
                run.wait_for_load();
                run.time_resumption();
                return network.heal(Held::Delivered);
            }
            Self::CutReplica => cut(&old, &heir, is_one_way),
            Self::SlowReplica => slow_down(&old, &heir),
            Self::SplitBrain => {
                cut(&old, &servers, is_one_way);
                wait_until("the replica to take over", promoted);
            }
            Self::CutPrimary => {
                cut(&old, &[servers, clients].concat(), false);
                wait_until("the replica to take over", promoted);
            }
            Self::CutSentinel => cut(&[sentinel], &[0, 1, 2].map(Host::Sentinel), is_one_way),
            Self::StaleSentinel => {
                cut(&[sentinel, old[0]], &servers, false);
                wait_until("the replica to take over", promoted);
            }
        }
        wait_until("the fault to be felt", || network.is_felt());
        sleep(length);
        network.heal(held);
    }
}
