//! Jobs with files among the load. Each copies its file, and the copy is compared with what was sent.

use std::convert::Infallible;

use bytes::Bytes;
use futures_util::{TryStreamExt, stream};
use jobcell_queue::{Client, JobId, NewJob, State, details::JobFile};
use jobcell_worker::{FileError, FileOptions, FileStore};

use crate::{
    audit::{Report, wait_until_drained},
    producer::{Producer, gap, until_confirmed},
    run::RETRYING,
    site::Site,
};

const TENANT: &str = "bolt";

pub(crate) struct Copies {
    options: FileOptions,
    producer: Producer<Option<JobId>>,
}

fn contents(number: usize) -> String {
    format!("{number:8}").repeat(500)
}

/// `None` if Redis has lost the upload, so that no job was accepted.
async fn send(client: &Client, store: &FileStore, number: usize) -> Option<JobId> {
    let tenant = client.tenant(TENANT).unwrap();
    let bytes = Bytes::from(contents(number));
    let (size, chunks) = (bytes.len() as u64, || stream::iter([Ok::<_, Infallible>(bytes.clone())]));
    let upload = async || match Box::pin(store.upload(&tenant, size, chunks())).await {
        Err(FileError::Queue(error)) => Err(error),
        uploaded => Ok(uploaded.unwrap()),
    };
    let (id, sha256) = until_confirmed(upload).await?;
    let job = NewJob::new("sleep 50; copy /in/file /out/copy").idempotency_key(number.to_string());
    let job = job.files(vec![JobFile::new(id, "file".parse().unwrap(), size, sha256)]);
    Some(until_confirmed(async || tenant.queue("copy")?.enqueue(job.clone()).await).await?.id)
}

impl Copies {
    pub(crate) fn deploy(site: &Site) {
        site.deploy_with_files("copy", &Vec::from_iter(RETRYING.split(' ')));
        // The first file gives the store its identity.
        site.write("file", "");
        site.ok(&["enqueue", "copy", "--file", "file", "--tenant", TENANT]);
    }

    pub(crate) fn start(site: &Site, connect: impl AsyncFnOnce() -> Client + Send + 'static) -> Self {
        let keep_uploads_for = 100_000 * gap();
        let options = FileOptions { data_directory: site.path().join("data"), s3: None, keep_uploads_for };
        let for_producer = options.clone();
        let open = async move || {
            let client = connect().await;
            (client.clone(), FileStore::new(client, for_producer))
        };
        let producer = Producer::start(open, async |(client, store): &mut (Client, FileStore), number| {
            send(client, store, number).await
        });
        Self { options, producer }
    }

    pub(crate) async fn audit(self, client: &Client, report: &mut Report) {
        let (ids, tenant) = (self.producer.stop(), client.tenant(TENANT).unwrap());
        let (queue, store) = (tenant.queue("copy").unwrap(), FileStore::new(client.clone(), self.options));
        wait_until_drained(&queue).await;
        for (number, id) in ids.iter().enumerate().filter_map(|(number, id)| Some((number, id.as_ref()?))) {
            report.count("copies", 1);
            let Some(job) = queue.job(id).await.unwrap() else {
                report.count("copies lost", 1);
                continue;
            };
            let mut copy = Vec::new();
            for file in &job.output_files {
                let chunks = store.download(&tenant, file, None).await.unwrap();
                copy.extend(chunks.try_collect::<Vec<_>>().await.unwrap().concat());
            }
            if job.state != State::Done || copy != contents(number).as_bytes() {
                report.violations.push(format!("copy {number} is {}: {:?}", job.state, job.failures.last()));
            }
        }
    }
}
