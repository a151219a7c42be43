//! Redis as it is run in production: with a replica and Sentinels, or as a Cluster.

use std::{collections::HashMap, process::Command, sync::LazyLock};

use crate::{Certificates, Host, Network, PASSWORD, Proxy, Redis, user, wait_for, wait_until};

const SHARDS: usize = 3;
const SLOTS: usize = 16384;
/// How long a server is silent before it is taken for dead.
const DEAD_AFTER_MS: &str = "1000";

const BUS_PORT_OFFSET: u16 = 10_000;

/// Or later, or Valkey.
static IS_REDIS_7: LazyLock<bool> = LazyLock::new(|| {
    let said = Command::new("redis-server").arg("--version").output().expect("Redis is installed").stdout;
    !String::from_utf8_lossy(&said).contains("v=6.")
});

/// How the servers are set up.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Topology {
    /// One, with `appendfsync always`.
    Standalone,
    /// A primary, a replica and three Sentinels.
    Sentinel,
    /// Three primaries, with a replica each.
    Cluster,
}

/// Some servers, with a user that has the smallest ACL for them.
pub struct Servers {
    /// How they are set up.
    pub topology: Topology,
    /// Those with data. Shard `n` is on the servers `2n` and `2n + 1`.
    pub data: Vec<Redis>,
    /// The Sentinels.
    pub sentinels: Vec<Redis>,
    /// If they are on a network, all that is sent to one of them passes its proxy.
    pub proxies: HashMap<Host, Proxy>,
    /// A Cluster's servers talk to each other on ports of their own.
    bus_proxies: Vec<Proxy>,
    network: Option<Network>,
    certificates: Option<Certificates>,
}

fn words(text: &str) -> Vec<String> {
    text.split_whitespace().map(Into::into).collect()
}

fn users() -> impl Iterator<Item = String> {
    (0..Host::DAEMONS).map(Host::Daemon).chain([Host::Client]).map(Host::user)
}

impl Servers {
    /// Starts them, and waits until they are in step. With TLS they ask for a client certificate.
    pub fn start(topology: Topology, with_tls: bool) -> Self {
        Self::start_with(topology, with_tls, None)
    }

    /// The same, with all their links on that network.
    pub fn start_on(topology: Topology, network: &Network) -> Self {
        Self::start_with(topology, false, Some(network.clone()))
    }

    fn start_with(topology: Topology, with_tls: bool, network: Option<Network>) -> Self {
        let certificates = with_tls.then(Certificates::make);
        let tls = certificates.as_ref().map(|files| {
            let [ca, leaf, key] = ["ca.pem", "leaf.pem", "leaf.key"].map(|name| files.path(name));
            format!(
                "--tls-ca-cert-file {ca} --tls-cert-file {leaf} --tls-key-file {key} --tls-replication yes"
            )
        });
        let tls = tls.unwrap_or_default();
        let (count, own, rules) = match topology {
            Topology::Standalone => (1, "--appendonly yes --appendfsync always".into(), &[][..]),
            // Without the file, a server that restarts is stale, and Sentinel may promote it before it has caught up.
            Topology::Sentinel => (2, "--appendonly yes".into(), &["+wait"][..]),
            Topology::Cluster => (
                2 * SHARDS,
                format!(
                    "--cluster-enabled yes --cluster-node-timeout {DEAD_AFTER_MS} --cluster-require-full-coverage no \
                     --cluster-replica-validity-factor 0 --cluster-allow-replica-migration no {}",
                    if with_tls { "--tls-cluster yes" } else { "" }
                ),
                &["+wait", "+cluster|slots"][..],
            ),
        };
        let common = "--repl-diskless-sync-delay 0 --repl-ping-replica-period 1";
        let users = users().flat_map(|name| user(&name, rules));
        let settings = Vec::from_iter(words(&format!("{common} {own} {tls}")).into_iter().chain(users));
        let (data, sentinels, proxies, bus_proxies) = Default::default();
        let mut servers = Self { topology, data, sentinels, proxies, bus_proxies, network, certificates };
        for number in 0..count {
            let server = servers.start_server(Host::Redis(number), String::new(), settings.clone());
            servers.data.push(server);
        }
        match topology {
            Topology::Standalone => {}
            Topology::Sentinel => servers.start_sentinels(&tls),
            Topology::Cluster => servers.form_cluster(),
        }
        servers.wait_until_in_step();
        servers
    }

    /// On a network it calls from an address of its own, and tells the others of its proxy's port.
    fn start_server(&mut self, host: Host, mut config: String, mut settings: Vec<String>) -> Redis {
        let Some(network) = &self.network else { return Redis::start_from(&config, settings) };
        let [proxy, bus_proxy] = [(); 2].map(|()| Proxy::on(network, host));
        let (address, port, bus_port) = (host.source_address(), proxy.port(), bus_proxy.port());
        // Redis 6.2 calls from the first address that it binds.
        settings.extend(words(&format!("--bind {address} 127.0.0.1")));
        settings.extend(words(&format!("--bind-source-addr {address}")).into_iter().filter(|_| *IS_REDIS_7));
        if let Host::Sentinel(_) = host {
            config += &format!("sentinel announce-ip 127.0.0.1\nsentinel announce-port {port}\n");
        } else {
            settings.extend(words(&format!(
                "--replica-announce-ip 127.0.0.1 --replica-announce-port {port} --cluster-announce-ip 127.0.0.1 \
                 --cluster-announce-port {port} --cluster-announce-bus-port {bus_port}"
            )));
        }
        let server = Redis::start_from(&config, settings);
        proxy.lead_to(server.port());
        bus_proxy.lead_to(server.port() + BUS_PORT_OFFSET);
        self.proxies.insert(host, proxy);
        self.bus_proxies.push(bus_proxy);
        server
    }

    /// Where others reach a server.
    fn port(&self, host: Host) -> u16 {
        match (self.proxies.get(&host), host) {
            (Some(proxy), _) => proxy.port(),
            (None, Host::Sentinel(number)) => self.sentinels[number].port(),
            (None, Host::Redis(number)) => self.data[number].port(),
            (None, _) => panic!("{host:?} is no server"),
        }
    }

    /// Every server.
    pub fn hosts(&self) -> Vec<Host> {
        (0..self.data.len()).map(Host::Redis).chain((0..self.sentinels.len()).map(Host::Sentinel)).collect()
    }

    fn start_sentinels(&mut self, tls: &str) {
        let port = self.port(Host::Redis(0)).to_string();
        self.data[1].run(&["REPLICAOF", "127.0.0.1", &port]);
        wait_until("the replica to connect", || self.is_in_step(0));
        let may_ask =
            |name| format!("user {name} on >{PASSWORD} +sentinel|master +sentinel|get-master-addr-by-name\n");
        let config = format!(
            "sentinel monitor main 127.0.0.1 {port} 2\nsentinel down-after-milliseconds main {DEAD_AFTER_MS}\n\
             sentinel failover-timeout main 2000\n{}",
            String::from_iter(users().map(may_ask))
        );
        for number in 0..3 {
            let sentinel = self.start_server(
                Host::Sentinel(number),
                config.clone(),
                words(&format!("--sentinel {tls}")),
            );
            // Otherwise it takes some twenty seconds to demote a former primary that has come back.
            if *IS_REDIS_7 {
                sentinel.run(&Vec::from_iter(
                    "SENTINEL DEBUG publish-period 400 info-period 1000 tilt-period 1000".split(' '),
                ));
            }
            self.sentinels.push(sentinel);
        }
    }

    fn form_cluster(&self) {
        for (index, server) in self.data.iter().enumerate() {
            server.run(&["CLUSTER", "SET-CONFIG-EPOCH", &(index + 1).to_string()]);
        }
        for (shard, primary) in self.data.iter().step_by(2).enumerate() {
            let slots = Vec::from_iter(shard * SLOTS / SHARDS..(shard + 1) * SLOTS / SHARDS);
            redis::cmd("CLUSTER")
                .arg("ADDSLOTS")
                .arg(slots)
                .exec(&mut primary.connection())
                .expect("they are free");
        }
        let bus_port = self.bus_proxies.first().map_or(self.data[0].port() + BUS_PORT_OFFSET, Proxy::port);
        for server in &self.data[1..] {
            server.run(&[
                "CLUSTER",
                "MEET",
                "127.0.0.1",
                &self.port(Host::Redis(0)).to_string(),
                &bus_port.to_string(),
            ]);
        }
        for pair in self.data.chunks(2) {
            let id: String = pair[0].query(&["CLUSTER", "MYID"]);
            wait_until("the replica to know its primary", || {
                pair[1].try_query::<()>(&["CLUSTER", "REPLICATE", &id]).is_ok()
            });
        }
    }

    /// For the user with the smallest ACL.
    pub fn url(&self) -> String {
        self.url_for(Host::Client)
    }

    /// The same, with a user that tells the network who calls.
    pub fn url_for(&self, caller: Host) -> String {
        let (all, user) = (self.hosts(), caller.user());
        let (kind, servers, path) = match self.topology {
            Topology::Standalone => ("", &all[..], ""),
            Topology::Sentinel => ("+sentinel", &all[self.data.len()..], "/main"),
            Topology::Cluster => ("+cluster", &all[..2], ""),
        };
        let hosts =
            Vec::from_iter(servers.iter().map(|&it| format!("127.0.0.1:{}", self.port(it)))).join(",");
        let login = (!self.sentinels.is_empty())
            .then(|| format!("sentinel_user={user}&sentinel_password={PASSWORD}"));
        let files = self.certificates.as_ref().map(|files| {
            let [ca, leaf, key] = ["ca.pem", "leaf.pem", "leaf.key"].map(|name| files.path(name));
            format!("tls_ca={ca}&tls_cert={leaf}&tls_key={key}")
        });
        let scheme = if files.is_some() { "rediss" } else { "redis" };
        let query = Vec::from_iter(login.into_iter().chain(files)).join("&");
        format!("{scheme}{kind}://{user}:{PASSWORD}@{hosts}{path}?{query}")
    }

    /// How many shards there are.
    pub fn shards(&self) -> usize {
        self.data.len().div_ceil(2)
    }

    /// The index in `data` of a shard's primary, once it has one. Its replica's differs in the last bit.
    pub fn primary(&self, shard: usize) -> usize {
        let is_primary = |index: &usize| self.data[*index].info("role").is_some_and(|role| role == "master");
        wait_for("a primary", || (2 * shard..self.data.len().min(2 * shard + 2)).find(is_primary))
    }

    fn is_in_step(&self, shard: usize) -> bool {
        let replica = self.data.get(self.primary(shard) ^ 1);
        replica.is_none_or(|replica| replica.info("master_link_status").is_some_and(|link| link == "up"))
    }

    /// Waits until each replica has all that has been written so far, and could take over.
    pub fn wait_until_in_step(&self) {
        if self.topology == Topology::Standalone {
            return;
        }
        for shard in 0..self.shards() {
            wait_until("a replica to connect", || self.is_in_step(shard));
            let offset = |index: usize| self.data[index].info("master_repl_offset")?.parse::<u64>().ok();
            let (primary, written) = (self.primary(shard), offset(self.primary(shard)));
            wait_until("a replica to catch up", || offset(primary ^ 1) >= written);
        }
        for sentinel in &self.sentinels {
            wait_until("a Sentinel to know the others and the replica", || {
                let main: HashMap<String, String> = sentinel.query(&["SENTINEL", "MASTER", "main"]);
                let replicas: Vec<HashMap<String, String>> =
                    sentinel.query(&["SENTINEL", "REPLICAS", "main"]);
                let is_fit =
                    |it: &HashMap<_, String>| it["flags"] == "slave" && it["role-reported"] == "slave";
                main["num-other-sentinels"] == "2" && main["flags"] == "master" && replicas.iter().any(is_fit)
            });
        }
        for server in self.data.iter().filter(|_| self.topology == Topology::Cluster) {
            wait_until("the Cluster to agree", || {
                let [nodes, info] = ["NODES", "INFO"].map(|what| server.query::<String>(&["CLUSTER", what]));
                let is_whole = info.contains("cluster_state:ok") && info.contains("cluster_slots_ok:16384");
                is_whole && nodes.matches("slave").count() == SHARDS && !nodes.contains("fail")
            });
        }
    }

    /// Waits until the replica of the server `dead` has taken over, and all the Sentinels say so.
    pub fn wait_for_failover(&self, dead: usize) {
        let heir = &self.data[dead ^ 1];
        wait_until("the replica to take over", || heir.info("role").is_some_and(|role| role == "master"));
        for sentinel in &self.sentinels {
            wait_until("a Sentinel to name the new primary", || {
                sentinel.query::<(String, u16)>(&["SENTINEL", "GET-MASTER-ADDR-BY-NAME", "main"]).1
                    == self.port(Host::Redis(dead ^ 1))
            });
        }
    }

    /// Starts a former primary again, as a replica.
    pub fn revive(&mut self, dead: usize) {
        let heir = self.port(Host::Redis(dead ^ 1)).to_string();
        let follow = ["--replicaof", "127.0.0.1", &heir];
        self.data[dead].restart_with(if self.topology == Topology::Sentinel { &follow } else { &[] });
        wait_until("it to step down", || self.data[dead].info("role").is_some_and(|role| role == "slave"));
    }

    /// The shard that has the keys with this hash tag.
    pub fn shard_of(&self, tag: &str) -> usize {
        let has_it =
            |shard: &usize| self.data[self.primary(*shard)].try_query::<()>(&["EXISTS", tag]).is_ok();
        wait_for("a shard to own the slot", || (0..self.shards()).find(has_it))
    }

    /// Moves the keys with this hash tag to the next shard, a few at a time, as `redis-cli --cluster reshard` does.
    pub fn move_slot(&self, tag: &str) {
        let shard = self.shard_of(tag);
        let primaries = [0, 1, 2].map(|step| self.primary((shard + step) % SHARDS));
        let [from, to, third] = primaries.map(|number| &self.data[number]);
        let new_port = self.port(Host::Redis(primaries[1]));
        let slot = from.query::<u16>(&["CLUSTER", "KEYSLOT", tag]).to_string();
        let [from_id, to_id] = [from, to].map(|server| server.query::<String>(&["CLUSTER", "MYID"]));
        to.run(&["CLUSTER", "SETSLOT", &slot, "IMPORTING", &from_id]);
        from.run(&["CLUSTER", "SETSLOT", &slot, "MIGRATING", &to_id]);
        loop {
            let keys: Vec<String> = from.query(&["CLUSTER", "GETKEYSINSLOT", &slot, "2"]);
            if keys.is_empty() {
                break;
            }
            let migrate = ["MIGRATE", "127.0.0.1", &to.port().to_string(), "", "0", "10000", "KEYS"];
            from.run(&Vec::from_iter(migrate.into_iter().chain(keys.iter().map(String::as_str))));
        }
        for server in [to, from, third] {
            server.run(&["CLUSTER", "SETSLOT", &slot, "NODE", &to_id]);
        }
        // A replica that has not heard of it would give the slot back at a failover.
        for server in &self.data {
            wait_until("the Cluster to know of the move", || {
                let answer = server.try_query::<()>(&["EXISTS", tag]);
                answer.err().is_none_or(|moved| moved.to_string().ends_with(&format!(":{new_port}")))
            });
        }
    }
}
