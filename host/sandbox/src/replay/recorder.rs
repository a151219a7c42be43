//! Writes down what an attempt gets from outside.

use std::{collections::BTreeMap, sync::Arc};

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::{Method, Response, Uri};
use http_body_util::{BodyExt, BodyStream, StreamBody};
use jiff::Timestamp;
use jobcell_connections::Row;
use parking_lot::Mutex;
use wasmtime_wasi_http::{Error, WasiBody};

use super::{
    case::{Case, Context, NO_ANSWER, NOT_RECORDED, Reply, Settings},
    clock::Clock,
    expectation::Expectation,
    mail_reply::MailReply,
    player,
    sql_reply::SqlReply,
};
use crate::{
    Access, Attempt, BatchFailure, BatchResult, Effects, Failure, Grants, HIDDEN,
    model::{blob::Blob, limits::RECORDING_BYTES},
};

pub(crate) struct Recorder {
    pub(crate) seed: String,
    pub(crate) clock: Clock,
    pub(super) tracks: Mutex<Tracks>,
}

pub(super) struct Tracks {
    /// Each with as much of its body as has passed.
    replies: Vec<(Reply, Vec<u8>)>,
    /// Each with the rows that the guest has been given.
    pub(super) sql: Vec<(SqlReply, Vec<Row>)>,
    pub(super) mail: Vec<MailReply>,
    batch_results: BTreeMap<String, BatchResult>,
    batch_failures: BTreeMap<String, BatchFailure>,
    batch_is_cut: bool,
    room: usize,
}

impl Tracks {
    pub(super) fn fits(&mut self, bytes: usize) -> bool {
        self.room.checked_sub(bytes).map(|left| self.room = left).is_some()
    }
}

impl Recorder {
    pub(crate) fn new(started_at: Timestamp) -> Self {
        Self {
            seed: hex::encode(rand::random::<[u8; 32]>()),
            clock: Clock::new(started_at, Vec::new()),
            tracks: Mutex::new(Tracks {
                replies: Vec::new(),
                sql: Vec::new(),
                mail: Vec::new(),
                batch_results: BTreeMap::new(),
                batch_failures: BTreeMap::new(),
                batch_is_cut: false,
                room: RECORDING_BYTES,
            }),
        }
    }

    pub(crate) fn note_batch(&self, results: &[BatchResult], failures: &[BatchFailure]) {
        let of_results =
            results.iter().map(|it| it.id.len() + it.result.as_ref().map_or(0, |blob| blob.0.len()));
        let of_failures = failures.iter().map(|it| it.id.len() + it.message.as_ref().map_or(0, String::len));
        let tracks = &mut *self.tracks.lock();
        tracks.batch_is_cut = tracks.batch_is_cut || !tracks.fits(of_results.chain(of_failures).sum());
        if !tracks.batch_is_cut {
            tracks.batch_results.extend(results.iter().map(|it| (it.id.clone(), it.clone())));
            tracks.batch_failures.extend(failures.iter().map(|it| (it.id.clone(), it.clone())));
        }
    }

    /// Passes the response on as it comes. `refusal` says why the host refused a request, if it did.
    pub(crate) async fn record(
        self: Arc<Self>,
        (method, uri): (Method, Uri),
        sending: impl Future<Output = Result<Response<WasiBody>, Error>>,
        refusal: impl FnOnce() -> Option<String>,
    ) -> Result<Response<WasiBody>, Error> {
        let Some(index) = self.begin(&method, &uri) else { return sending.await };
        let sent = sending.await;
        let tracks = &mut *self.tracks.lock();
        let response = sent.inspect_err(|error| {
            let reply = &mut tracks.replies[index].0;
            reply.error = Some(player::describe(error));
            reply.refusal = player::is_refusal(error).then(refusal).flatten();
        })?;

        let mut headers = BTreeMap::<_, String>::new();
        for (name, value) in response.headers() {
            let value = String::from_utf8_lossy(value.as_bytes());
            headers
                .entry(name.to_string())
                .and_modify(|lines| lines.extend(["\n", &value]))
                .or_insert(value.into());
        }
        if !tracks.fits(headers.iter().map(|(name, value)| name.len() + value.len()).sum()) {
            tracks.replies[index].0.error = Some(NOT_RECORDED.into());
            return Ok(response);
        }
        let reply = &mut tracks.replies[index].0;
        reply.status = Some(response.status().as_u16());
        reply.headers = headers;
        // Until the guest asks for the body.
        reply.error = Some(NOT_RECORDED.into());
        Ok(response.map(|body| self.clone().tee(index, body)))
    }

    fn begin(&self, method: &Method, uri: &Uri) -> Option<usize> {
        let mut tracks = self.tracks.lock();
        let url = uri.to_string();
        tracks.fits(url.len() + method.as_str().len()).then(|| {
            let reply = Reply {
                method: Some(method.to_string()),
                url,
                error: Some(NO_ANSWER.into()),
                ..Reply::default()
            };
            tracks.replies.push((reply, Vec::new()));
            tracks.replies.len() - 1
        })
    }

    fn tee(self: Arc<Self>, index: usize, body: WasiBody) -> WasiBody {
        let recorder = self.clone();
        let asked_for = stream::once(async move {
            recorder.tracks.lock().replies[index].0.error = Some(NO_ANSWER.into());
            BodyStream::new(body)
        });
        let frames = asked_for.flatten().map(Some).chain(stream::iter([None])).filter_map(move |frame| {
            let tracks = &mut *self.tracks.lock();
            if tracks.replies[index].0.error.as_deref() == Some(NO_ANSWER) {
                let data = frame.as_ref().and_then(|frame| frame.as_ref().ok()?.data_ref());
                let fits = tracks.fits(data.map_or(0, Bytes::len));
                let (reply, body) = &mut tracks.replies[index];
                match &frame {
                    Some(Ok(_)) if fits => body.extend(data.into_iter().flatten()),
                    Some(Ok(_)) => {
                        reply.error = Some(NOT_RECORDED.into());
                        tracks.room += std::mem::take(body).len();
                    }
                    Some(Err(error)) => reply.error = Some(player::describe(error)),
                    None => reply.error = None,
                }
            }
            std::future::ready(frame)
        });
        StreamBody::new(frames).boxed_unsync()
    }

    /// The case that ends as this attempt did. What does not fit is left out, and no secret is in it.
    pub(crate) fn case(
        &self,
        (attempt, payload): (&Attempt, &[u8]),
        (digest, grants): (&str, &Grants),
        effects: &Effects,
        failure: &Failure,
    ) -> Case {
        let tracks = &mut *self.tracks.lock();
        let hidden = |bytes: &[u8]| Blob(grants.redact_bytes(bytes).into());
        let mut state = BTreeMap::new();
        let mut unset_state = std::collections::BTreeSet::new();
        for (key, value) in &effects.reads {
            match (grants.redact(key.clone()), value) {
                _ if !tracks.fits(key.len() + value.as_ref().map_or(0, Bytes::len)) => {}
                (key, Some(value)) => _ = state.insert(key, hidden(value)),
                (key, None) => _ = unset_state.insert(key),
            }
        }
        let fetched = Vec::from_iter(grants.seen_secrets.lock().iter().map(|(name, _)| name.clone()));
        Case {
            payload: tracks.fits(payload.len()).then(|| hidden(payload)),
            seed: Some(self.seed.clone()),
            started_at: Some(self.clock.started_at),
            clock_ns: self.clock.readings(),
            context: Context {
                id: Some(attempt.id.clone()),
                tenant: Some(attempt.tenant.to_string()),
                job_type: Some(attempt.job_type.to_string()),
                attempt: Some(attempt.number),
                max_attempts: Some(attempt.max_attempts),
                enqueued_at: attempt.enqueued_at,
                info: attempt.info.as_deref().cloned().unwrap_or_default(),
            },
            handler: Some(Settings {
                digest: digest.into(),
                timeout: grants.limits.timeout,
                memory_bytes: grants.limits.memory.as_u64(),
                allow_state: grants.state == Access::Granted,
                allow_children: grants.children == Access::Granted,
                allow_steps: grants.steps == Access::Granted,
                allow_http: grants.http.allowed().iter().map(ToString::to_string).collect(),
                allow_connection: grants.connections.keys().cloned().collect(),
                disk_bytes: grants.files.then_some(grants.limits.disk.as_u64()),
                assets_digest: grants.assets.as_ref().map(|assets| assets.digest.clone()),
                args: grants.args.clone(),
                env: grants.env.clone(),
            }),
            config: grants
                .config
                .iter()
                .map(|(name, value)| (name.clone(), grants.redact(value.clone())))
                .collect(),
            secrets: grants
                .secrets
                .keys()
                .chain(&fetched)
                .map(|name| (name.clone(), HIDDEN.into()))
                .collect(),
            ids: effects.ids.clone(),
            batch_results: std::mem::take(&mut tracks.batch_results)
                .into_values()
                .map(|it| BatchResult { result: it.result.map(|blob| hidden(&blob.0)), ..it })
                .collect(),
            batch_failures: std::mem::take(&mut tracks.batch_failures)
                .into_values()
                .map(|it| BatchFailure { message: it.message.map(|text| grants.redact(text)), ..it })
                .collect(),
            batch_is_cut: tracks.batch_is_cut,
            state,
            unset_state: Some(unset_state),
            http: tracks
                .replies
                .iter()
                .map(|(reply, body)| without_secrets(reply.clone(), body, grants))
                .collect(),
            sql: tracks.sql.iter().cloned().map(|(reply, rows)| reply.with_rows(rows, grants)).collect(),
            mail: tracks.mail.iter().cloned().map(|reply| reply.without_secrets(grants)).collect(),
            expect: Expectation {
                cause: Some(failure.cause),
                message: Some(failure.message.clone()),
                ..Expectation::default()
            },
            ..Case::default()
        }
    }
}

fn without_secrets(reply: Reply, body: &[u8], grants: &Grants) -> Reply {
    let url = grants.redact(reply.url);
    let decoded = player::decoded;
    let body = if reply.error.is_some() { grants.without_cut_secret(body) } else { body };
    Reply {
        url: Some(grants.redact(decoded(&url))).filter(|hidden| *hidden != decoded(&url)).unwrap_or(url),
        headers: reply.headers.into_iter().map(|(name, value)| (name, grants.redact(value))).collect(),
        body: (!body.is_empty()).then(|| Blob(grants.redact_bytes(body).into())),
        error: reply.error.map(|error| grants.redact(error)),
        refusal: reply.refusal.map(|refusal| grants.redact(refusal)),
        ..reply
    }
}
