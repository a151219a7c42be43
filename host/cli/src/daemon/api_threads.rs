//! The threads that answer HTTP requests, so that no request holds up a claim or a lease's renewal.

use anyhow::{Context, Result};
use jobcell_queue::Client;
use tokio::{
    runtime::{Builder, Runtime},
    task::JoinHandle,
};

const CORES_PER_THREAD: usize = 4;

pub(crate) struct ApiThreads(Option<Runtime>);

impl ApiThreads {
    pub(crate) fn start(cores: usize) -> Result<Self> {
        let mut builder = Builder::new_multi_thread();
        builder.worker_threads(cores.div_ceil(CORES_PER_THREAD)).thread_name("api").enable_all();
        let help = "cannot start the API's threads\nhelp: raise this user's limit on processes";
        Ok(Self(Some(builder.build().context(help)?)))
    }

    pub(crate) fn spawn<T: Send + 'static>(
        &self,
        task: impl Future<Output = T> + Send + 'static,
    ) -> JoinHandle<T> {
        self.0.as_ref().expect("it is taken only when dropped").spawn(task)
    }

    /// A client like the worker's, whose sockets these threads drive.
    pub(crate) async fn connect(&self, url: &str, like: &Client) -> Result<Client> {
        let (url, like) = (url.to_owned(), like.clone());
        Ok(self.spawn(async move { like.connect_again(&url).await }).await??)
    }
}

impl Drop for ApiThreads {
    fn drop(&mut self) {
        // Dropping a runtime waits for its threads, which async code must not do.
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}
