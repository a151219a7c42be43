//! One run: its servers, daemons and load, from the start to the audit.

use std::{
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use jobcell_queue::{BatchId, Client, ClientOptions, FollowUp, NewJob, State};
use jobcell_test_support::{DEADLINE, HttpMock, PASSWORD, Proxy, Servers, Topology, wait_until};
use rand::{RngExt, SeedableRng, seq::SliceRandom};
use rand_chacha::ChaCha8Rng;
use tokio::runtime::Runtime;

use crate::{
    audit::{self, Report},
    daemons::{self, Machine},
    faults::Fault,
    load::Load,
    runs::Runs,
    site::{Running, Site},
};

/// In a Cluster they begin on three shards.
pub(crate) const TENANTS: [&str; 3] = ["bolt", "fern", "acme"];
const FLOOD: u64 = 5000;
const RESUME_WITHIN: Duration = Duration::from_secs(10);

/// Runs take turns: a server that is kept from the CPU would be taken for dead.
pub(crate) fn take_turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) struct Run {
    pub(crate) daemons: Vec<Running>,
    pub(crate) site: Site,
    pub(crate) servers: Servers,
    /// Only before one Redis: Sentinels and a Cluster name the servers themselves.
    pub(crate) proxy: Option<Proxy>,
    pub(crate) load: Load,
    pub(crate) random: ChaCha8Rng,
    runs: Runs,
    plain_jobs: u64,
    /// Lines that no daemon should have logged.
    logged: Vec<String>,
    binary: String,
    title: String,
    ledger: HttpMock,
    batches: Vec<(&'static str, BatchId)>,
    client: Client,
    runtime: Runtime,
    _turn: MutexGuard<'static, ()>,
}

pub(crate) fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |number| number.parse().expect(name))
}

impl Run {
    /// An enqueue waits for this many replicas.
    pub(crate) fn start(topology: Topology, replicas: u32, binary: &str) -> Self {
        let (turn, servers, seed) = (take_turn(), Servers::start(topology, false), setting("FAULT_SEED", 1));
        let proxy = (topology == Topology::Standalone).then(|| Proxy::start(&servers.data[0]));
        let through = |proxy: &Proxy| proxy.url().replace("//", &format!("//least:{PASSWORD}@"));
        let url = proxy.as_ref().map_or_else(|| servers.url(), through);
        let (site, ledger) =
            (Site::at(&url), HttpMock::start(|request, _| ("200 OK", request.path().into())));

        let flags = "--all-tenants --keep-results 1000000 --max-attempts 100 --backoff 10ms --max-backoff 100ms \
                     --allow-state --allow-children --allow-http";
        let origin = ledger.url();
        site.deploy_puppet("work", &Vec::from_iter(flags.split(' ').chain([&*origin])));
        for job_type in ["child", "report", "probe"] {
            site.deploy_puppet(job_type, &["--all-tenants", "--max-attempts", "100", "--backoff", "10ms"]);
        }
        site.deploy_puppet("plain", &["--all-tenants", "--max-attempts", "100", "--reuse"]);
        let ledger_of_runs = Runs::deploy(&site);
        let runtime = Runtime::new().unwrap();
        let client = runtime.block_on(Client::connect(&servers.url())).unwrap();
        let batches = TENANTS.map(|name| {
            site.ok(&["tenant", "create", name]);
            let (tenant, report) = (client.tenant(name).unwrap(), FollowUp::new("report".parse().unwrap()));
            (name, runtime.block_on(tenant.create_batch(Some(report))).unwrap().id)
        });
        servers.wait_until_in_step();

        let daemons = (0..2).map(|number| daemons::start(&site, binary, number, Machine::Sound)).collect();
        let mut options = ClientOptions::default();
        (options.durability.replicas, options.durability.timeout) = (replicas, Duration::from_millis(500));
        let connect = async move || Client::connect_with(&url, options.clone()).await.unwrap();
        Self {
            runs: Runs::start(ledger_of_runs, connect.clone()),
            load: Load::start(connect, batches.to_vec(), origin),
            title: format!("{topology:?}, waiting for {replicas} replicas, seed {seed}"),
            random: ChaCha8Rng::seed_from_u64(seed),
            plain_jobs: 0,
            logged: Vec::new(),
            binary: binary.into(),
            batches: batches.into(),
            daemons,
            site,
            servers,
            proxy,
            ledger,
            client,
            runtime,
            _turn: turn,
        }
    }

    pub(crate) fn inject(self, faults: &[Fault]) -> Report {
        self.inject_rounds(faults, setting("FAULT_ROUNDS", 1) as usize)
    }

    pub(crate) fn inject_rounds(mut self, faults: &[Fault], rounds: usize) -> Report {
        let (mut plan, mut report) = (faults.repeat(rounds), Report::new(&self.title));
        plan.shuffle(&mut self.random);
        self.daemons.iter().for_each(|daemon| drop(daemon.wait_for_log("handler loaded")));
        for fault in plan {
            self.servers.wait_until_in_step();
            self.wait_for_load();
            let victim = self.random.random_range(0..self.daemons.len());
            println!("{fault:?}");
            fault.inject(&mut self, victim);
            let took = self.time_resumption();
            if took > RESUME_WITHIN {
                report.violations.push(format!("work resumed {took:.1?} after {fault:?}"));
            }
            report.note(fault, took);
        }
        (0..self.daemons.len()).for_each(|number| self.read_log(number));
        let Self { load, runs, runtime, client, batches, ledger, plain_jobs, logged, .. } = self;
        let sent = load.stop();
        runtime.block_on(runs.audit(&client, self.proxy.is_some(), &mut report));
        runtime.block_on(audit::audit(&client, &batches, &sent, plain_jobs, &ledger, &mut report));
        report.violations.extend(logged);
        report
    }

    fn read_log(&mut self, number: usize) {
        let is_wrong = |line: &&str| line.contains(PASSWORD) || line.contains("panicked at host");
        self.logged.extend(self.daemons[number].log().lines().filter(is_wrong).map(Into::into));
    }

    /// Jobs that only succeed are settled in bulk, and with several calls at once, which the producers' never are.
    pub(crate) fn flood(&mut self) {
        let queue = self.client.tenant(TENANTS[0]).unwrap().queue("plain").unwrap();
        self.runtime.block_on(queue.enqueue_many((0..FLOOD).map(|_| NewJob::new("")))).unwrap();
        self.plain_jobs += FLOOD;
    }

    /// Replaces a daemon, which is killed if it still runs.
    pub(crate) fn restart(&mut self, number: usize, machine: Machine) -> &Running {
        self.daemons[number].process.kill();
        self.read_log(number);
        self.daemons[number] = daemons::start(&self.site, &self.binary, number, machine);
        &self.daemons[number]
    }

    /// Waits until every producer has had some more jobs accepted.
    pub(crate) fn wait_for_load(&self) {
        for (tenant, before) in TENANTS.map(|tenant| (tenant, self.load.accepted(tenant))) {
            wait_until("the producers to go on", || self.load.accepted(tenant) >= before + 4);
        }
    }

    /// Until a new job of every tenant is done, and every daemon is ready. One daemon could hide that the other is stuck.
    fn time_resumption(&mut self) -> Duration {
        let began = Instant::now();
        for tenant in TENANTS {
            let queue = self.client.tenant(tenant).unwrap().queue("probe").unwrap();
            let probe =
                async || queue.wait(&queue.enqueue(NewJob::new("").awaited()).await?.id, DEADLINE).await;
            wait_until("a job to be done", || {
                self.runtime
                    .block_on(probe())
                    .is_ok_and(|job| job.is_some_and(|job| job.state == State::Done))
            });
        }
        for daemon in &mut self.daemons {
            assert!(!daemon.process.has_exited(), "a daemon has exited");
            wait_until("a daemon to be ready", || daemon.is_ready());
        }
        began.elapsed()
    }
}
