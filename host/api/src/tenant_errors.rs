//! Keeps the causes of the daemon's own troubles from tenants, who can do nothing about them.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use axum::{
    extract::Request,
    middleware::Next,
    response::{IntoResponse, Response},
};
use jobcell_queue::Grant;

use crate::problem::Problem;

/// It is set once the request's token is known to be of the operator's own tenant.
#[derive(Clone, Default)]
pub(crate) struct ShowsCauses(Arc<AtomicBool>);

impl ShowsCauses {
    pub(crate) fn decide_for(&self, grant: &Grant) {
        self.0.store(grant.tenant.is_default(), Relaxed);
    }
}

pub(crate) async fn hide_causes(mut request: Request, next: Next) -> Response {
    let shows_causes = ShowsCauses::default();
    request.extensions_mut().insert(shows_causes.clone());
    let mut response = next.run(request).await;
    match response.extensions_mut().remove::<Problem>().filter(|_| !shows_causes.0.load(Relaxed)) {
        Some(problem) => {
            tracing::warn!(error = problem.detail(), "a request has failed");
            problem.for_tenant().into_response()
        }
        None => response,
    }
}
