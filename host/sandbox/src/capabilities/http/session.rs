//! One attempt's requests: checked, counted, and ended with the attempt.

use std::{error::Error as _, sync::Arc, time::Duration};

use bytes::Bytes;
use http::{HeaderValue, Method, Request, Response, header};
use http_body_util::BodyExt;
use jobcell_connections::Reach;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use url::Url;
use wasmtime_wasi_http::{Error, RequestOptions, WasiBody, WasiHttpHooks};

use super::{
    buffer::Buffer,
    clients::{Clients, NotPublic, SENDER, Sender},
};
use crate::{
    Grants, Operation, Origin, Span, Traffic,
    capabilities::{checks::outside_step, memory::Meter},
    model::{
        http_access::not_public,
        limits::{HTTP_BYTES, HTTP_OPEN_REQUESTS, HTTP_REQUESTS},
    },
    replay::{
        case::NOT_RECORDED,
        player::{Player, named},
        tape::Tape,
    },
};

type Done = Box<dyn Future<Output = Result<(), Error>> + Send>;

pub(crate) struct Session {
    tenant: Arc<str>,
    grants: Arc<Grants>,
    pub(super) meter: Arc<Meter>,
    clients: Arc<Clients>,
    tape: Option<Tape>,
    traceparent: Option<HeaderValue>,
    /// That of the step that the handler is inside, or else the attempt's.
    pub(crate) span: Option<Arc<dyn Span>>,
    requests: usize,
    pub(crate) is_outside_step: bool,
    /// Made at the first request, since most attempts send none. Each open request holds a clone.
    shared: Option<Arc<Shared>>,
}

struct Shared {
    tenant: Arc<str>,
    grants: Arc<Grants>,
    meter: Arc<Meter>,
    clients: Arc<Clients>,
    ended: CancellationToken,
    traffic: Mutex<Traffic>,
    first_refusal: Mutex<Option<String>>,
}

impl Session {
    pub(crate) fn new(
        tenant: Arc<str>,
        grants: Arc<Grants>,
        meter: Arc<Meter>,
        clients: Arc<Clients>,
        tape: Option<Tape>,
        traceparent: Option<HeaderValue>,
    ) -> Self {
        Self {
            span: meter.services.span(),
            tenant,
            grants,
            meter,
            clients,
            tape,
            traceparent,
            requests: 0,
            is_outside_step: false,
            shared: None,
        }
    }

    /// Stops what is still under way. Returns why a request was refused if one was.
    pub(crate) fn end(&mut self) -> Option<String> {
        let shared = self.shared.take()?;
        shared.ended.cancel();
        shared.first_refusal.lock().take()
    }

    pub(crate) fn take_refusal(&self) -> Option<String> {
        self.shared.as_ref()?.first_refusal.lock().take()
    }

    /// Each step may send as much as an attempt.
    pub(crate) fn restart_counts(&mut self) {
        self.requests = 0;
        self.shared.iter().for_each(|shared| *shared.traffic.lock() = Traffic::default());
    }

    pub(crate) fn restart(&mut self, tape: Option<Tape>) {
        self.end();
        self.tape = tape;
    }

    fn open(&mut self) -> Arc<Shared> {
        let Self { tenant, grants, meter, clients, .. } = self;
        let new = || Shared {
            tenant: tenant.clone(),
            grants: grants.clone(),
            meter: meter.clone(),
            clients: clients.clone(),
            ended: CancellationToken::new(),
            traffic: Mutex::default(),
            first_refusal: Mutex::default(),
        };
        self.shared.get_or_insert_with(|| Arc::new(new())).clone()
    }

    pub(crate) fn send(
        &mut self,
        mut request: Request<WasiBody>,
        options: Option<RequestOptions>,
    ) -> impl Future<Output = Result<Response<WasiBody>, Error>> + Send + use<> {
        let span = self.span.as_ref().and_then(|span| span.child(operation(&request)));
        let own = span.as_ref().and_then(|span| span.traceparent().parse().ok());
        if let Some(traceparent) = own.or(self.traceparent.clone()) {
            request.headers_mut().entry("traceparent").or_insert(traceparent);
        }
        self.requests += 1;
        let shared = self.open();
        let tape = self.tape.clone();
        let passed_limit = if self.requests > HTTP_REQUESTS {
            Some(format!("an attempt may send {HTTP_REQUESTS}"))
        } else {
            (Arc::strong_count(&shared) - 1 > HTTP_OPEN_REQUESTS)
                .then(|| format!("only {HTTP_OPEN_REQUESTS} may be open at once"))
        };
        let is_outside_step = self.is_outside_step;
        async move {
            if is_outside_step {
                let denied = shared.refuse(outside_step("HTTP"), Error::HttpRequestDenied);
                return after(request.into_body(), denied).await;
            }
            if let Some(reason) = passed_limit {
                return Err(shared.refuse(reason, Error::ConnectionLimitReached));
            }
            let ended = shared.ended.clone();
            let options = options.unwrap_or_default();
            let sending = async {
                match tape {
                    None => shared.send(request, options).await,
                    Some(Tape::Play(player)) => shared.play(player, request, options).await,
                    Some(Tape::Record(recorder)) => {
                        let name = (request.method().clone(), request.uri().clone());
                        let watched = Arc::downgrade(&shared);
                        let refusal = || watched.upgrade()?.first_refusal.lock().clone();
                        recorder.record(name, shared.send(request, options), refusal).await
                    }
                }
            };
            let sent = ended
                .run_until_cancelled(Box::pin(sending))
                .await
                .unwrap_or(Err(Error::ConnectionTerminated));
            match (span, &sent) {
                (Some(span), Ok(response)) => span.note_status(response.status().as_u16()),
                (Some(span), Err(_)) => span.note_error("no response"),
                (None, _) => {}
            }
            sent
        }
    }
}

fn operation(request: &Request<WasiBody>) -> Operation<'_> {
    let uri = request.uri();
    let port = uri.port_u16().unwrap_or(if uri.scheme_str() == Some("http") { 80 } else { 443 });
    Operation::Http { method: request.method().as_str(), host: uri.host().unwrap_or_default(), port }
}

impl WasiHttpHooks for Session {
    fn send_request(
        &mut self,
        request: Request<WasiBody>,
        options: Option<RequestOptions>,
        _: Done,
    ) -> Box<dyn Future<Output = Result<(Response<WasiBody>, Done), Error>> + Send> {
        let sending = self.send(request, options);
        Box::new(async { Ok((sending.await?, Box::new(async { Ok(()) }) as Done)) })
    }

    fn p2_outgoing_body_chunk_size(&mut self) -> usize {
        16 << 10
    }
}

impl Shared {
    async fn send(
        self: Arc<Self>,
        request: Request<WasiBody>,
        options: RequestOptions,
    ) -> Result<Response<WasiBody>, Error> {
        let (mut head, body) = request.into_parts();
        let url = Url::parse(&head.uri.to_string()).map_err(|_| Error::HttpRequestUriInvalid)?;
        let (origin, reach) = match self.grants.http.check(&url) {
            Ok(allowed) => allowed,
            Err(reason) => return after(body, self.refuse(reason, Error::HttpRequestDenied)).await,
        };
        let buffer = self.gather(&head.method, body).await?;
        head.headers.remove(header::HOST);
        if !buffer.as_ref().is_empty() || [Method::POST, Method::PUT, Method::PATCH].contains(&head.method) {
            head.headers.insert(header::CONTENT_LENGTH, buffer.as_ref().len().into());
        }
        if self.grants.record && self.grants.longest_secret() > 0 {
            // A secret that a compressed reply echoes could not be kept out of the recording.
            head.headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        }
        self.grants.http.add_secrets(&origin, &mut head.headers);

        if !self.meter.services.holds_job() {
            return std::future::pending().await;
        }
        let client = self.clients.get(reach).map_err(|reason| Error::InternalError(Some(reason.clone())))?;
        let request = client.request(head.method, url).headers(head.headers).body(Bytes::from_owner(buffer));
        let sender = Sender { tenant: self.tenant.clone(), connect_timeout: options.connect_timeout };
        let sending = SENDER.scope(sender, async { request.send().await });
        let response = match options.first_byte_timeout {
            Some(first_byte) => {
                let patience = first_byte.saturating_add(options.connect_timeout.unwrap_or_default());
                tokio::time::timeout(patience, sending).await.map_err(|_| Error::HttpResponseTimeout)?
            }
            None => sending.await,
        };
        let response = response.map_err(|error| self.explain(&error, &origin, reach))?;
        Ok(Response::from(response).map(|body| self.counted(body, options.between_bytes_timeout)))
    }

    async fn play(
        self: Arc<Self>,
        player: Arc<Player>,
        request: Request<WasiBody>,
        options: RequestOptions,
    ) -> Result<Response<WasiBody>, Error> {
        let reply = player.take(request.method(), request.uri());
        if player.is_live && reply.as_ref().is_none_or(|it| it.error.as_deref() == Some(NOT_RECORDED)) {
            player.missing.lock().push(format!("{} {}", request.method(), request.uri()));
            return self.send(request, options).await;
        }
        let (head, body) = request.into_parts();
        if let Some((error, refusal)) =
            reply.as_ref().and_then(|it| it.error.as_ref().zip(it.refusal.clone()))
        {
            self.first_refusal.lock().get_or_insert(refusal);
            return after(body, named(error)).await;
        }
        let url = Url::parse(&head.uri.to_string()).map_err(|_| Error::HttpRequestUriInvalid)?;
        if let Err(reason) = self.grants.http.check_origin(&url) {
            return after(body, self.refuse(reason, Error::HttpRequestDenied)).await;
        }
        let buffer = self.gather(&head.method, body).await?;
        player.answer(reply, &head, buffer.as_ref()).await
    }

    /// Whole, because many servers refuse a body that comes without its length.
    async fn gather(&self, method: &Method, mut body: WasiBody) -> Result<Buffer, Error> {
        // One would make a tunnel, and the other would echo a secret.
        if [Method::CONNECT, Method::TRACE].contains(method) {
            return after(body, self.refuse(format!("{method} is never allowed"), Error::HttpRequestDenied))
                .await;
        }
        let mut buffer = Buffer::new(self.meter.clone());
        while let Some(frame) = body.frame().await {
            let data = frame?.into_data().unwrap_or_default();
            self.count(|traffic| &mut traffic.sent, &data, Error::HttpRequestBodySize(Some(HTTP_BYTES)))?;
            if !buffer.append(&data) {
                return Err(Error::HttpRequestBodySize(None));
            }
        }
        Ok(buffer)
    }

    fn counted(self: Arc<Self>, body: reqwest::Body, between_bytes: Option<Duration>) -> WasiBody {
        let frames = futures_util::stream::unfold(Some((self, body)), move |open| async move {
            let (shared, mut body) = open?;
            let next = tokio::time::timeout(between_bytes.unwrap_or(Duration::MAX), body.frame());
            let frame = match shared.ended.run_until_cancelled(next).await? {
                Ok(frame) => frame?.map_err(|_| Error::HttpResponseIncomplete),
                Err(_) => Err(Error::ConnectionReadTimeout),
            };
            let frame = frame.and_then(|frame| {
                let data = frame.data_ref().map_or(&[][..], |data| data);
                shared.count(
                    |traffic| &mut traffic.received,
                    data,
                    Error::HttpResponseBodySize(Some(HTTP_BYTES)),
                )?;
                Ok(frame)
            });
            let open = frame.is_ok().then_some((shared, body));
            Some((frame, open))
        });
        http_body_util::StreamBody::new(futures_util::StreamExt::fuse(frames)).boxed_unsync()
    }

    fn count(
        &self,
        direction: fn(&mut Traffic) -> &mut u64,
        data: &[u8],
        too_much: Error,
    ) -> Result<(), Error> {
        let mut more = Traffic::default();
        *direction(&mut more) = data.len() as u64;
        self.meter.services.note_traffic(more);
        let mut traffic = self.traffic.lock();
        *direction(&mut traffic) += data.len() as u64;
        if *direction(&mut traffic) > HTTP_BYTES {
            return Err(
                self.refuse(format!("an attempt may send {HTTP_BYTES} bytes, and receive as many"), too_much)
            );
        }
        Ok(())
    }

    fn explain(&self, error: &reqwest::Error, origin: &Origin, reach: Reach) -> Error {
        let causes = || std::iter::successors(error.source(), |&cause| cause.source());
        let kind =
            causes().find_map(|cause| cause.downcast_ref::<std::io::Error>()).map(std::io::Error::kind);
        if reach == Reach::Public && causes().any(|cause| cause.is::<NotPublic>()) {
            self.refuse(not_public(origin), Error::DestinationIpProhibited)
        } else if error.is_timeout() {
            Error::ConnectionTimeout
        } else if kind == Some(std::io::ErrorKind::ConnectionRefused) {
            Error::ConnectionRefused
        } else {
            Error::InternalError(causes().last().map(ToString::to_string))
        }
    }

    /// The guest gets only a code, so the reason is kept for its failure or its log.
    fn refuse(&self, reason: String, error: Error) -> Error {
        self.first_refusal
            .lock()
            .get_or_insert_with(|| format!("an HTTP request was refused: {reason:.1000}"));
        error
    }
}

/// Fails once the guest has written its body. Otherwise chance would decide whether it saw this or a broken stream.
async fn after<T>(mut body: WasiBody, error: Error) -> Result<T, Error> {
    while let Some(Ok(_)) = body.frame().await {}
    Err(error)
}
