//! What a Redis URL says.

use std::{collections::HashMap, fs, path::PathBuf};

use redis::{ConnectionAddr, ConnectionInfo, IntoConnectionInfo, RedisConnectionInfo, io::tcp::TcpSettings};
use url::Url;

use super::tls::{Tls, TlsSettings};
use crate::{Error, Result};

const FORMS: &str = "use redis://[USER:PASSWORD@]HOST[:PORT][/DB], redis+unix:///PATH, \
    redis+cluster://HOST:PORT[,HOST:PORT…] or redis+sentinel://HOST:PORT[,HOST:PORT…]/NAME[/DB], with rediss for TLS; \
    percent-encode a password";

const PARAMETERS: [&str; 6] =
    ["tls_ca", "tls_cert", "tls_key", "tls_server_name", "sentinel_user", "sentinel_password"];

const SENTINEL_PORT: u16 = 26379;

pub(super) type Endpoint = (String, u16);

pub(super) enum Kind {
    Standalone,
    Sentinel { name: String, sentinels: Vec<redis::Client> },
    Cluster { seeds: Vec<Endpoint> },
}

pub(super) struct Address {
    pub(super) kind: Kind,
    /// The first server that the URL names. Others take its credentials.
    pub(super) first: redis::Client,
    pub(super) tls: Option<Tls>,
    /// Without credentials, for messages.
    pub(super) label: String,
}

/// The URL is never quoted, because it may hold a password.
fn invalid(rule: impl Into<String>) -> Error {
    Error::Invalid { what: "Redis URL", value: "the address given".into(), rule: rule.into() }
}

impl Address {
    pub(super) fn parse(text: &str) -> Result<Self> {
        let (scheme, rest) = text.trim().split_once("://").ok_or_else(|| invalid(FORMS))?;
        let (scheme, kind) = match scheme.split_once('+') {
            Some((scheme, kind @ ("cluster" | "sentinel"))) => (scheme, kind),
            _ if scheme.ends_with("unix") => return Self::standalone(client(text)?, None),
            _ => (scheme, ""),
        };
        let (authority, tail) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
        let (credentials, hosts) = authority.split_at(authority.rfind('@').map_or(0, |at| at + 1));
        let urls = hosts.split(',').map(|host| Url::parse(&format!("{scheme}://{credentials}{host}{tail}")));
        let urls: Vec<_> = urls.collect::<Result<_, _>>().map_err(|_| invalid(FORMS))?;

        let mut first = urls[0].clone();
        let parameters: HashMap<_, _> = first.query_pairs().into_owned().collect();
        if !parameters.keys().all(|name| PARAMETERS.contains(&name.as_str())) {
            return Err(invalid(format!("its parameters can be {}", PARAMETERS.join(", "))));
        }
        let endpoints = |default_port| {
            let host = |url: &Url| url.host_str().unwrap_or_default().trim_matches(['[', ']']).to_owned();
            Vec::from_iter(urls.iter().map(|url| (host(url), url.port().unwrap_or(default_port))))
        };
        let tls = tls(scheme, &parameters)?;
        match (kind, urls[0].path().trim_matches('/')) {
            ("", _) if urls.len() == 1 => Self::standalone(client(first.as_str())?, tls),
            ("cluster", "" | "0") => Ok(Self {
                kind: Kind::Cluster { seeds: endpoints(6379) },
                first: client(first.as_str())?,
                tls,
                label: hosts.into(),
            }),
            ("sentinel", path) if !path.is_empty() => {
                let (name, database) = path.split_once('/').unwrap_or((path, ""));
                first.set_path(database);
                let first = client(first.as_str())?;
                let open =
                    |endpoint| open(at(&first, endpoint).set_redis_settings(sentinel_login(&parameters)));
                let sentinels = endpoints(SENTINEL_PORT).into_iter().map(open).collect::<Result<_>>()?;
                let label = format!("{hosts}/{name}");
                Ok(Self { kind: Kind::Sentinel { name: name.into(), sentinels }, first, tls, label })
            }
            _ => Err(invalid(FORMS)),
        }
    }

    fn standalone(first: redis::Client, tls: Option<Tls>) -> Result<Self> {
        Ok(Self { kind: Kind::Standalone, label: first.get_connection_info().addr().to_string(), first, tls })
    }
}

/// The paths that a Redis URL names.
#[derive(Debug, Default)]
pub struct UrlPaths {
    /// Its certificates and key.
    pub tls_files: Vec<PathBuf>,
    /// Whether its server is on a Unix socket.
    pub has_socket: bool,
}

impl UrlPaths {
    /// A URL that is not valid names none.
    pub fn of(url: &str) -> Self {
        let query = url.trim().split_once('?').unwrap_or_default().1;
        let parameters = url::form_urlencoded::parse(query.split('#').next().unwrap_or_default().as_bytes());
        let files = parameters.filter(|(name, _)| ["tls_ca", "tls_cert", "tls_key"].contains(&&**name));
        let has_socket = url.split_once("://").is_some_and(|(scheme, _)| scheme.ends_with("unix"));
        Self { tls_files: files.map(|(_, path)| path.into_owned().into()).collect(), has_socket }
    }
}

/// `like`, with another host and port.
pub(super) fn at(like: &redis::Client, (host, port): Endpoint) -> ConnectionInfo {
    let info = like.get_connection_info().clone();
    let address = match info.addr().clone() {
        ConnectionAddr::TcpTls { insecure, tls_params, .. } => {
            ConnectionAddr::TcpTls { host, port, insecure, tls_params }
        }
        _ => ConnectionAddr::Tcp(host, port),
    };
    info.set_addr(address)
}

fn open(info: ConnectionInfo) -> Result<redis::Client> {
    redis::Client::open(info).map_err(|_| invalid(FORMS))
}

fn sentinel_login(parameters: &HashMap<String, String>) -> RedisConnectionInfo {
    let login = parameters.get("sentinel_user").into_iter();
    let login = login.fold(RedisConnectionInfo::default(), RedisConnectionInfo::set_username);
    parameters.get("sentinel_password").into_iter().fold(login, RedisConnectionInfo::set_password)
}

fn client(url: &str) -> Result<redis::Client> {
    let info = url.into_connection_info().map_err(|_| invalid(FORMS))?;
    open(info.set_tcp_settings(TcpSettings::default().set_nodelay(true)))
}

fn tls(scheme: &str, parameters: &HashMap<String, String>) -> Result<Option<Tls>> {
    if !["rediss", "valkeys"].contains(&scheme.to_lowercase().as_str()) {
        let has_settings = parameters.keys().any(|name| name.starts_with("tls_"));
        return if has_settings {
            Err(invalid("certificates need rediss://, and files in PEM"))
        } else {
            Ok(None)
        };
    }
    let file = |name: &str| {
        let read = |path| fs::read(path).map_err(|error| invalid(format!("cannot read {path}: {error}")));
        parameters.get(name).map(read).transpose()
    };
    let cert_and_key = match (file("tls_cert")?, file("tls_key")?) {
        (Some(cert), Some(key)) => Some((cert, key)),
        (None, None) => None,
        _ => return Err(invalid("give both tls_cert and tls_key, or neither")),
    };
    let server_name = parameters.get("tls_server_name").cloned();
    Tls::new(TlsSettings { ca: file("tls_ca")?, cert_and_key, server_name }).map(Some).map_err(invalid)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_is_read_and_its_label_has_no_password() {
        let cluster = Address::parse("rediss+cluster://me:p%2Cw,x@one:7000,[::1]:7001,three").unwrap();
        let Kind::Cluster { seeds } = &cluster.kind else { panic!() };
        assert_eq!(seeds, &[("one".into(), 7000), ("::1".into(), 7001), ("three".into(), 6379)]);
        assert_eq!(cluster.first.get_connection_info().redis_settings().password(), Some("p,w,x"));
        assert_eq!(cluster.label, "one:7000,[::1]:7001,three");

        let watched = Address::parse("redis+sentinel://:a@one,two:5/main/3?sentinel_password=b").unwrap();
        let Kind::Sentinel { name, sentinels } = &watched.kind else { panic!() };
        let login = |client: &redis::Client| {
            let login = client.get_connection_info().redis_settings();
            format!("{} {}", login.password().unwrap(), login.db())
        };
        assert_eq!([name, &login(&watched.first), &login(&sentinels[1])], ["main", "a 3", "b 0"]);
        assert_eq!(sentinels[0].get_connection_info().addr().to_string(), "one:26379");
    }

    #[test]
    fn a_wrong_url_is_refused_without_being_quoted() {
        for url in [
            "secret",
            "redis://:secret@one,two",
            "redis://:secret@one?tls-ca=x",
            "redis://:sec/ret@one",
            "redis+cluster://:secret@one/2",
            "redis+cluster://:secret@one,",
            "redis+cluster://me:secret",
            "redis+sentinel://:secret@one",
            "http://:secret@one",
        ] {
            let message = Address::parse(url).err().unwrap_or_else(|| panic!("{url}")).to_string();
            assert!(message.contains("not a valid Redis URL") && !message.contains("sec"), "{message}");
        }
    }
}
