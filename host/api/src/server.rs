//! Serves a router over HTTP.

use std::{pin::pin, time::Duration};

use axum::{Router, serve::Listener};
use hyper::{
    Request,
    body::Incoming,
    server::conn::http1,
    service::{Service, service_fn},
};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    server::graceful::GracefulShutdown,
    service::TowerToHyperService,
};
use tokio::net::TcpListener;

use crate::request_limits::Connection;

/// Serves until `stop` resolves, and then until the requests under way have been answered. A connection that
/// brings no request for `idle_timeout` is closed, or anybody could hold descriptors for ever.
pub async fn serve(
    mut listener: TcpListener,
    router: Router,
    idle_timeout: Duration,
    stop: impl Future<Output = ()>,
) {
    let connections = GracefulShutdown::new();
    let mut stop = pin!(stop);
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(idle_timeout);
    loop {
        let (stream, _) = tokio::select! {
            // This `accept` outlasts errors such as running out of descriptors.
            accepted = Listener::accept(&mut listener) => accepted,
            () = &mut stop => break,
        };
        let _ = stream.set_nodelay(true);
        let (service, counted) = (TowerToHyperService::new(router.clone()), Connection::default());
        let service = service_fn(move |mut request: Request<Incoming>| {
            request.extensions_mut().insert(counted.clone());
            service.call(request)
        });
        let connection = http.serve_connection(TokioIo::new(stream), service);
        tokio::spawn(connections.watch(connection));
    }
    drop(listener);
    connections.shutdown().await;
}
