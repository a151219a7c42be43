//! One run: its servers, daemons and load, from the start to the audit.

use std::{
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use jobcell_queue::{BatchId, Client, ClientOptions, FollowUp, NewJob, State};
use jobcell_test_support::{
    Clock, DEADLINE, Disk, Host, HttpMock, Network, PASSWORD, Servers, Topology, wait_until,
};
use rand::{
    RngExt, SeedableRng,
    seq::{IndexedRandom, SliceRandom},
};
use rand_chacha::ChaCha8Rng;
use tokio::runtime::Runtime;

use crate::{
    audit::{self, Report},
    copies::Copies,
    daemons::{self, Machine},
    faults::Fault,
    load::Load,
    orders::Orders,
    runs::Runs,
    site::{BINARY, Running, Site, puppet},
    topologies::tag_of,
};

/// In a Cluster they begin on three shards.
pub(crate) const TENANTS: [&str; 3] = ["bolt", "fern", "acme"];
pub(crate) const RETRYING: &str =
    "--all-tenants --keep-results 1000000 --max-attempts 100 --backoff 10ms --max-backoff 100ms";
const FLOOD: u64 = 5000;

/// Runs take turns: a server that is kept from the CPU would be taken for dead.
pub(crate) fn take_turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) struct SetUp {
    pub(crate) topology: Topology,
    /// An enqueue waits for this many.
    pub(crate) replicas: u32,
    /// For one Redis.
    pub(crate) appendfsync: &'static str,
    /// It deploys, and the daemons begin on it.
    pub(crate) binary: String,
    pub(crate) puppet: String,
}

impl SetUp {
    pub(crate) fn new(topology: Topology, replicas: u32) -> Self {
        Self { topology, replicas, appendfsync: "always", binary: BINARY.into(), puppet: puppet() }
    }
}

pub(crate) struct Run {
    pub(crate) daemons: Vec<Running>,
    /// Each daemon's, from its next start.
    pub(crate) binaries: [String; 2],
    pub(crate) daemon_clocks: [Clock; 2],
    pub(crate) site: Site,
    pub(crate) servers: Servers,
    /// Only for one Redis.
    pub(crate) redis_machine: Option<(Clock, Disk)>,
    pub(crate) network: Network,
    pub(crate) random: ChaCha8Rng,
    load: Load,
    /// What release 0.1.0 cannot run.
    newer_load: Option<(Runs, Copies, Orders)>,
    plain_jobs: u64,
    set_up: SetUp,
    report: Report,
    ledger: HttpMock,
    batches: Vec<(&'static str, BatchId)>,
    client: Client,
    runtime: Runtime,
    _turn: MutexGuard<'static, ()>,
}

pub(crate) fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |number| number.parse().expect(name))
}

fn connector(servers: &Servers, replicas: u32) -> impl AsyncFnOnce() -> Client + Send + 'static {
    let (url, mut options) = (servers.url(), ClientOptions::default());
    (options.durability.replicas, options.durability.timeout) = (replicas, Duration::from_millis(500));
    async move || Client::connect_with(&url, options).await.unwrap()
}

impl Run {
    /// With every kind of load.
    pub(crate) fn start(set_up: SetUp) -> Self {
        let mut run = Self::start_with_plain_load(set_up);
        run.add_newer_load();
        run
    }

    pub(crate) fn start_with_plain_load(set_up: SetUp) -> Self {
        let SetUp { topology, replicas, appendfsync, ref binary, ref puppet } = set_up;
        let (turn, network) = (take_turn(), Network::default());
        let mut servers = Servers::start_on(topology, &network);
        let redis_machine =
            (topology == Topology::Standalone).then(|| (Clock::default(), Disk::mount("96m")));
        if let Some((clock, disk)) = &redis_machine {
            servers.data[0].move_to(
                clock,
                disk,
                &["--appendfsync", appendfsync, "--auto-aof-rewrite-min-size", "8mb"],
            );
        }
        let (site, ledger) =
            (Site::at(&servers.url()), HttpMock::start(|request, _| ("200 OK", request.path().into())));
        site.configure(&format!("[durability]\nreplicas = {replicas}\ntimeout = '500ms'"));

        let run = |line: String| site.spawn(site.command(binary, &[]).args(line.split(' '))).finish().ok();
        std::fs::copy(puppet, site.path().join("puppet.wasm")).unwrap();
        let origin = ledger.url();
        run(format!(
            "deploy puppet.wasm --type work {RETRYING} --allow-state --allow-children --allow-http {origin}"
        ));
        for (job_type, flag) in [
            ("child", "--backoff=10ms"),
            ("report", "--backoff=10ms"),
            ("probe", "--backoff=10ms"),
            ("plain", "--reuse"),
        ] {
            run(format!("deploy puppet.wasm --type {job_type} --all-tenants --max-attempts 100 {flag}"));
        }
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let client = runtime.block_on(Client::connect(&servers.url())).unwrap();
        let batches = TENANTS.map(|name| {
            run(format!("tenant create {name}"));
            let (tenant, report) = (client.tenant(name).unwrap(), FollowUp::new("report".parse().unwrap()));
            (name, runtime.block_on(tenant.create_batch(Some(report))).unwrap().id)
        });
        servers.wait_until_in_step();

        let title = match topology {
            _ if binary.contains("release-") => "A rolling upgrade".into(),
            Topology::Standalone => format!("One Redis, appendfsync {appendfsync}"),
            _ => format!("{topology:?}, replicas = {replicas}"),
        };
        let mut run = Self {
            daemons: Vec::new(),
            binaries: [binary.clone(), binary.clone()],
            daemon_clocks: Default::default(),
            load: Load::start(connector(&servers, replicas), batches.to_vec(), origin),
            newer_load: None,
            random: ChaCha8Rng::seed_from_u64(setting("FAULT_SEED", 1)),
            plain_jobs: 0,
            report: Report::new(&title),
            batches: batches.into(),
            site,
            servers,
            redis_machine,
            network,
            set_up,
            ledger,
            client,
            runtime,
            _turn: turn,
        };
        daemons::share_machine_code(&run.site);
        run.daemons = (0..2).map(|number| run.start_daemon(number, Machine::Sound)).collect();
        run.daemons.iter().for_each(|daemon| drop(daemon.wait_for_log("handler loaded")));
        run
    }

    pub(crate) fn add_newer_load(&mut self) {
        let (ledger, (), database) =
            (Runs::deploy(&self.site), Copies::deploy(&self.site), Orders::deploy(&self.site));
        self.servers.wait_until_in_step();
        daemons::share_machine_code(&self.site);
        let connect = || connector(&self.servers, self.set_up.replicas);
        self.newer_load = Some((
            Runs::start(ledger, connect()),
            Copies::start(&self.site, connect()),
            Orders::start(database),
        ));
    }

    /// Injects each fault `FAULT_ROUNDS` times, and audits.
    pub(crate) fn inject(mut self, faults: &[Fault]) -> Report {
        self.inject_rounds(faults, setting("FAULT_ROUNDS", 1) as usize);
        self.audit()
    }

    pub(crate) fn inject_rounds(&mut self, faults: &[Fault], rounds: usize) {
        let mut plan = faults.repeat(rounds);
        plan.shuffle(&mut self.random);
        for fault in plan {
            self.servers.wait_until_in_step();
            self.wait_for_load();
            let victim = self.random.random_range(0..self.daemons.len());
            println!("{} {fault:?}", jiff::Timestamp::now());
            fault.inject(self, victim);
            let took = self.time_resumption();
            if took.as_secs() >= setting("FAULT_RESUME_SECONDS", 10) {
                self.report.violations.push(format!("work resumed {took:.1?} after {fault:?}"));
            }
            self.report.note(fault, took);
        }
    }

    pub(crate) fn audit(mut self) -> Report {
        self.servers.wait_until_in_step();
        (0..self.daemons.len()).for_each(|number| self.read_log(number));
        let Self { load, newer_load, runtime, client, batches, ledger, plain_jobs, mut report, .. } = self;
        let keeps_every_write =
            self.set_up.topology == Topology::Standalone && self.set_up.appendfsync == "always";
        let sent = load.stop();
        runtime.block_on(async {
            if let Some((runs, copies, orders)) = newer_load {
                runs.audit(&client, keeps_every_write, &mut report).await;
                copies.audit(&client, &mut report).await;
                orders.audit(&client, &mut report).await;
            }
            audit::audit(&client, &batches, &sent, plain_jobs, &ledger, &mut report).await;
        });
        report
    }

    /// The primary of one of the tenants.
    pub(crate) fn choose_primary(&mut self) -> usize {
        self.servers.primary(self.servers.shard_of(&tag_of(TENANTS.choose(&mut self.random).unwrap())))
    }

    fn start_daemon(&self, number: usize, machine: Machine) -> Running {
        let mut environment = self.daemon_clocks[number].environment();
        environment.push(("JOBCELL_REDIS", self.servers.url_for(Host::Daemon(number)).into()));
        daemons::start(&self.site, &self.binaries[number], number, machine, &environment)
    }

    fn read_log(&mut self, number: usize) {
        let is_wrong = |line: &&str| line.contains(PASSWORD) || line.contains("panicked at host");
        let log = self.daemons[number].log();
        self.report.violations.extend(log.lines().filter(is_wrong).map(Into::into));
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
        self.daemons[number] = self.start_daemon(number, machine);
        &self.daemons[number]
    }

    /// Waits until every producer has had another job accepted.
    pub(crate) fn wait_for_load(&self) {
        for (tenant, before) in TENANTS.map(|tenant| (tenant, self.load.accepted(tenant))) {
            wait_until("the producers to go on", || self.load.accepted(tenant) > before);
        }
    }

    /// Until a new job of every tenant is done, and every daemon is ready. One daemon could hide that the other is stuck.
    pub(crate) fn time_resumption(&mut self) -> Duration {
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
