//! The links between a test's processes, which the test can cut and slow down. Each [`Proxy`](crate::Proxy) obeys it.

use std::{
    collections::HashMap,
    net::{IpAddr, Ipv4Addr},
    sync::{Arc, Condvar, Mutex, MutexGuard},
    time::Duration,
};

/// One end of a link. A server is known by the address that it calls from, and a daemon by its Redis user.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "each has its number among its kind")]
pub enum Host {
    Redis(usize),
    Sentinel(usize),
    Daemon(usize),
    /// Any other.
    Client,
}

/// What becomes of the bytes that were sent on a cut link, when it is healed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Held {
    /// They arrive, also if their sender has long hung up, as when TCP sends them again.
    Delivered,
    /// Their connection breaks.
    Lost,
}

#[derive(Clone, Copy)]
enum Link {
    /// For the connections with a lower number.
    Cut(usize),
    Slow(Duration),
}

/// All its links work until it is told otherwise. Clones share it.
#[derive(Clone, Default)]
pub struct Network(Arc<(Mutex<Links>, Condvar)>);

#[derive(Default)]
struct Links {
    by_ends: HashMap<(Host, Host), Link>,
    connections: usize,
    /// How many healings have lost what was held.
    losses: usize,
    met: usize,
}

impl Host {
    /// How many daemons can have a user of their own.
    pub(crate) const DAEMONS: usize = 2;

    /// The Redis user that it logs in as.
    pub fn user(self) -> String {
        if let Self::Daemon(number) = self { format!("daemon-{number}") } else { "least".into() }
    }

    pub(crate) fn source_address(self) -> Ipv4Addr {
        match self {
            Self::Redis(number) => Ipv4Addr::new(127, 0, 1, 1 + number as u8),
            Self::Sentinel(number) => Ipv4Addr::new(127, 0, 2, 1 + number as u8),
            Self::Daemon(_) | Self::Client => Ipv4Addr::LOCALHOST,
        }
    }

    pub(crate) fn of_caller(address: IpAddr, first_bytes: &[u8]) -> Self {
        let logs_in = |host: &Self| String::from_utf8_lossy(first_bytes).contains(&host.user());
        match address {
            IpAddr::V4(address) if address.octets()[2] == 1 => {
                Self::Redis(usize::from(address.octets()[3] - 1))
            }
            IpAddr::V4(address) if address.octets()[2] == 2 => {
                Self::Sentinel(usize::from(address.octets()[3] - 1))
            }
            _ => (0..Self::DAEMONS).map(Self::Daemon).find(logs_in).unwrap_or(Self::Client),
        }
    }
}

impl Network {
    /// Nothing passes in this direction, and neither end is told.
    pub fn cut(&self, from: &[Host], to: &[Host]) {
        self.set(from, to, Link::Cut(usize::MAX));
    }

    /// The same, but new connections work, as when a router has forgotten the old ones.
    pub fn cut_open_connections(&self, from: &[Host], to: &[Host]) {
        let so_far = self.links().connections;
        self.set(from, to, Link::Cut(so_far));
    }

    /// Each read in this direction is passed on that much later.
    pub fn slow_down(&self, from: &[Host], to: &[Host], delay: Duration) {
        self.set(from, to, Link::Slow(delay));
    }

    /// Whether any bytes have met a link that is cut or slow, since the last healing.
    pub fn is_felt(&self) -> bool {
        self.links().met > 0
    }

    /// Every link works again.
    pub fn heal(&self, held: Held) {
        let mut links = self.links();
        (links.by_ends, links.met) = Default::default();
        links.losses += usize::from(held == Held::Lost);
        self.0.1.notify_all();
    }

    pub(crate) fn number_connection(&self) -> usize {
        let mut links = self.links();
        links.connections += 1;
        links.connections - 1
    }

    /// Waits for as long as the link holds bytes up. Returns whether they arrive.
    pub(crate) fn carry(&self, ends: (Host, Host), connection: usize) -> bool {
        let mut links = self.links();
        let is_cut = |links: &mut Links| matches!(links.by_ends.get(&ends), Some(&Link::Cut(below)) if connection < below);
        if let Some(&Link::Slow(delay)) = links.by_ends.get(&ends) {
            links.met += 1;
            drop(links);
            std::thread::sleep(delay);
            return true;
        }
        links.met += usize::from(is_cut(&mut links));
        let losses = links.losses;
        self.0.1.wait_while(links, is_cut).expect("no thread has panicked").losses == losses
    }

    fn set(&self, from: &[Host], to: &[Host], link: Link) {
        self.links()
            .by_ends
            .extend(from.iter().flat_map(|&from| to.iter().map(move |&to| ((from, to), link))));
    }

    fn links(&self) -> MutexGuard<'_, Links> {
        self.0.0.lock().expect("no thread has panicked")
    }
}
