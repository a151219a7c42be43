//! The pools of connections that all guests share.

use std::{sync::OnceLock, time::Duration};

use reqwest::{
    Client,
    dns::{Addrs, Name, Resolve, Resolving},
    redirect::Policy,
};

use super::{access::Reach, address::is_public};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const IDLE_TIMEOUT: Duration = Duration::from_secs(30);

/// One for each reach, so that no connection to a private address is reused by a request that may not have it.
#[derive(Default)]
pub(crate) struct Clients([OnceLock<Result<Client, String>>; 2]);

/// A name has an address that is not public.
#[derive(Debug, thiserror::Error)]
#[error("the address is not public")]
pub(super) struct NotPublic;

impl Clients {
    /// Made at first use, because reading the system's certificates takes time and memory.
    pub(super) fn get(&self, reach: Reach) -> Result<&Client, &String> {
        self.0[reach as usize].get_or_init(|| build(reach).map_err(|error| format!("{error:?}"))).as_ref()
    }
}

fn build(reach: Reach) -> reqwest::Result<Client> {
    // It fails only if a provider has been chosen already.
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds without CMake")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    // A proxy or a redirect would choose the address in our stead.
    let builder = Client::builder()
        .no_proxy()
        .redirect(Policy::none())
        .connect_timeout(CONNECT_TIMEOUT)
        .pool_idle_timeout(IDLE_TIMEOUT);
    if reach == Reach::Public { builder.dns_resolver(PublicOnly).build() } else { builder.build() }
}

/// The addresses that it checks are the ones connected to, so a name cannot change its answer in between.
struct PublicOnly;

impl Resolve for PublicOnly {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let addresses: Vec<_> = tokio::net::lookup_host((name.as_str(), 0)).await?.collect();
            if !addresses.iter().all(|address| is_public(address.ip())) {
                return Err(NotPublic.into());
            }
            Ok(Box::new(addresses.into_iter()) as Addrs)
        })
    }
}
