//! Who is calling, and for which tenant.

use std::time::Duration;

use axum::{
    extract::FromRequestParts,
    http::{StatusCode, header, request::Parts},
};
use jobcell_queue::{BatchId, Client, Grant, JobId, JobType, Queue, Scope, Tenant, TenantName};

use crate::{
    Api,
    all_tenants::{self, Unreachable},
    problem::Problem,
    request_limits::{Connection, Permit},
    tenant_errors::ShowsCauses,
    wire::{ACCEPT_PART, Items, PageQuery, TENANT_HEADER},
};

/// Routes have no other way to Redis, so none can forget to name the scope that it needs.
pub(crate) struct Caller {
    client: Client,
    grant: Grant,
    named_tenant: Option<TenantName>,
    /// A listing of every tenant may leave out the servers that are away.
    pub(crate) accepts_part: bool,
}

impl FromRequestParts<Api> for Caller {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, api: &Api) -> Result<Self, Problem> {
        let grant = match request.extensions.get::<Grant>() {
            Some(grant) => grant.clone(),
            None => authenticate(request, &api.client).await?,
        };
        if let Some(shows_causes) = request.extensions.get::<ShowsCauses>() {
            shows_causes.decide_for(&grant);
        }
        if let Some((limiter, connection)) = api.limiter.as_ref().zip(request.extensions.get::<Connection>())
        {
            limiter.admit(&grant, connection).await?;
        }
        let named =
            request.headers.get(TENANT_HEADER).map(|name| String::from_utf8_lossy(name.as_bytes()).parse());
        let preferences = request.headers.get_all("prefer").iter().filter_map(|value| value.to_str().ok());
        let accepts_part = preferences.flat_map(|list| list.split(',')).any(|one| one.trim() == ACCEPT_PART);
        Ok(Self { client: api.client.clone(), grant, named_tenant: named.transpose()?, accepts_part })
    }
}

async fn authenticate(request: &Parts, client: &Client) -> Result<Grant, Problem> {
    let unauthorized = |what| {
        let help = "have an admin make one with `jobcell token create`, and send it with --token or as `Authorization: Bearer TOKEN`";
        Problem::new(StatusCode::UNAUTHORIZED, format!("{what}\nhelp: {help}"))
    };
    let header = request.headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
    let (_, token) = header
        .and_then(|value| value.split_once(' '))
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .ok_or_else(|| unauthorized("this call needs a token"))?;
    let grant =
        client.authenticate(token.trim()).await?.ok_or_else(|| unauthorized("the token is not valid"))?;
    // The operator must be able to undo a suspension of the tenant `default`.
    if !grant.is_operator() && client.tenant_named(grant.tenant.clone()).settings().await?.suspended {
        return Err(forbidden(format!("the tenant `{}` is suspended\nhelp: ask the operator", grant.tenant)));
    }
    Ok(grant)
}

impl Caller {
    /// The tenant to act on, if the token has the scope there and is not limited to some job types.
    pub(crate) async fn tenant(&self, scope: Scope) -> Result<Tenant, Problem> {
        let tenant = self.tenant_for_any_type(scope).await?;
        if self.grant.types.is_some() {
            return Err(self.beyond_types("the whole tenant"));
        }
        Ok(tenant)
    }

    /// The tenant, for a call that concerns one job type.
    pub(crate) async fn tenant_for(&self, scope: Scope, job_type: &JobType) -> Result<Tenant, Problem> {
        let tenant = self.tenant_for_any_type(scope).await?;
        self.require_types([job_type]).map(|()| tenant)
    }

    /// The tenant, for a route that checks the token's job types itself, or that concerns none.
    pub(crate) async fn tenant_for_any_type(&self, scope: Scope) -> Result<Tenant, Problem> {
        if !self.grant.allows(scope) {
            let help = format!("have an admin make one with `jobcell token create --scope {scope}`");
            return Err(forbidden(format!("the token lacks the scope `{scope}`\nhelp: {help}")));
        }
        match &self.named_tenant {
            Some(name) if *name != self.grant.tenant => {
                let tenant = self.operator()?.tenant_named(name.clone());
                tenant.settings().await?;
                Ok(tenant)
            }
            _ => Ok(self.client.tenant_named(self.grant.tenant.clone())),
        }
    }

    pub(crate) fn require_types<'a>(
        &self,
        types: impl IntoIterator<Item = &'a JobType>,
    ) -> Result<(), Problem> {
        match types.into_iter().find(|job_type| !self.grant.covers(job_type)) {
            Some(job_type) => Err(self.beyond_types(&format!("the job type `{job_type}`"))),
            None => Ok(()),
        }
    }

    pub(crate) fn beyond_types(&self, what: &str) -> Problem {
        let types = Vec::from_iter(self.grant.types.iter().flatten().map(JobType::as_str)).join(", ");
        forbidden(format!(
            "this concerns {what}, and the token is only for {types}\nhelp: ask an admin for another token"
        ))
    }

    /// The queue that a job is in.
    pub(crate) async fn queue_of(&self, scope: Scope, id: &JobId) -> Result<Queue, Problem> {
        Ok(self.tenant_for(scope, &id.job_type()?).await?.queue_of(id)?)
    }

    /// The same caller, acting on the tenant that the path names.
    pub(crate) fn naming(self, tenant: TenantName) -> Self {
        Self { named_tenant: Some(tenant), ..self }
    }

    /// The tenant or, for an operator who names none, every one.
    pub(crate) async fn tenants(&self, scope: Scope) -> Result<(Vec<Tenant>, Unreachable), Problem> {
        self.tenant(scope).await?;
        self.tenants_for_any_type(scope).await
    }

    /// The same, for a route that leaves out what the token's job types do not cover.
    pub(crate) async fn tenants_for_any_type(
        &self,
        scope: Scope,
    ) -> Result<(Vec<Tenant>, Unreachable), Problem> {
        let Some(client) = self.everybody() else {
            return Ok((vec![self.tenant_for_any_type(scope).await?], Unreachable::default()));
        };
        let (tenants, unreachable) = all_tenants::tenants(client, self.accepts_part).await?;
        Ok((tenants.into_iter().map(|(tenant, _)| tenant).collect(), unreachable))
    }

    /// Access to every tenant, for an operator who names none.
    pub(crate) fn everybody(&self) -> Option<&Client> {
        (self.grant.is_operator() && self.named_tenant.is_none()).then_some(&self.client)
    }

    /// Access to every tenant's figures.
    pub(crate) fn scraper(&self) -> Result<&Client, Problem> {
        let help =
            "the operator can make one in the tenant `default`, with `jobcell token create --scope metrics`";
        let may_scrape = self.grant.tenant.is_default() && self.grant.allows(Scope::Metrics);
        may_scrape
            .then_some(&self.client)
            .ok_or_else(|| forbidden(format!("the token may not read the metrics\nhelp: {help}")))
    }

    /// Keep what it returns for as long as the request waits.
    pub(crate) async fn begin_wait(
        &self,
        api: &Api,
        wait: Option<Duration>,
    ) -> Result<Option<Permit>, Problem> {
        match api.limiter.as_ref().filter(|_| wait.is_some_and(|wait| !wait.is_zero())) {
            Some(limiter) => limiter.begin_wait(&self.grant).await,
            None => Ok(None),
        }
    }

    pub(crate) fn grant(&self) -> &Grant {
        &self.grant
    }

    /// The tenant, or what stands for all of them.
    pub(crate) async fn handler_owner(
        &self,
        scope: Scope,
        job_type: &JobType,
        all_tenants: bool,
    ) -> Result<Tenant, Problem> {
        if all_tenants { Ok(self.operator()?.all_tenants()) } else { self.tenant_for(scope, job_type).await }
    }

    /// The change has been made by now, so a failure here is only logged.
    pub(crate) async fn audit(&self, tenant: &Tenant, action: &str, subject: &str) {
        if let Err(error) =
            tenant.audit(self.grant.token_id.as_deref(), action, &format!("{subject:.1000}")).await
        {
            tracing::error!(tenant = %tenant.name(), action, subject, error = error.to_string(), "cannot write the audit log");
        }
    }

    /// For what is done to tenants as a whole, which goes into the log of the tenant `default`.
    pub(crate) async fn audit_as_operator(&self, action: &str, subject: &str) {
        self.audit(&self.client.tenant_named(TenantName::default()), action, subject).await;
    }

    /// The type's queue in `source`, or else jobcell's own.
    pub(crate) async fn queue(
        &self,
        scope: Scope,
        job_type: &JobType,
        source: Option<&str>,
    ) -> Result<Queue, Problem> {
        let tenant = self.tenant_for(scope, job_type).await?;
        let job_type = job_type.as_str();
        Ok(source.map_or_else(|| tenant.queue(job_type), |source| tenant.source_queue(source, job_type))?)
    }

    /// The type's queue in `source`, or else all of its queues.
    pub(crate) async fn queues_of_type(
        &self,
        scope: Scope,
        job_type: &JobType,
        source: Option<&str>,
    ) -> Result<Vec<Queue>, Problem> {
        match source {
            Some(_) => Ok(vec![self.queue(scope, job_type, source).await?]),
            None => Ok(self.tenant_for(scope, job_type).await?.queues_of_type(job_type)),
        }
    }

    /// The queues that a batch's jobs are in, as far as the token may act on them.
    pub(crate) async fn queues_of_batch(&self, scope: Scope, id: &BatchId) -> Result<Vec<Queue>, Problem> {
        Ok(self.covered(self.tenant_for_any_type(scope).await?.queues_of_batch(id).await?))
    }

    fn covered(&self, mut queues: Vec<Queue>) -> Vec<Queue> {
        queues.retain(|queue| self.grant.covers(&queue.name().job_type));
        queues
    }

    /// A page of the tenant's queues or, for an operator who names no tenant, of everybody's.
    pub(crate) async fn queues(
        &self,
        scope: Scope,
        page: &PageQuery,
    ) -> Result<(Items<Queue>, Unreachable), Problem> {
        let Some(client) = self.everybody() else {
            let queues = self.covered(self.tenant_for_any_type(scope).await?.queues().await?);
            return Ok((page.cut(queues)?, Unreachable::default()));
        };
        let (names, unreachable) = all_tenants::queues(client, self.accepts_part).await?;
        let Items { items: names, next } = page.cut(names)?;
        let items = names.iter().map(|name| client.queue_named(name)).collect::<Result<_, _>>()?;
        Ok((Items { items, next }, unreachable))
    }

    /// The tenant of a queue that this caller has been given.
    pub(crate) fn owner_of(&self, queue: &Queue) -> Tenant {
        self.client.tenant_named(queue.name().tenant.clone())
    }

    /// Access to every tenant.
    pub(crate) fn operator(&self) -> Result<&Client, Problem> {
        if self.grant.is_operator() {
            return Ok(&self.client);
        }
        let help = "ask the operator, whose token is of the tenant `default` and has the scope `admin`";
        Err(forbidden(format!("the token is for the tenant `{}` only\nhelp: {help}", self.grant.tenant)))
    }
}

pub(crate) fn forbidden(detail: String) -> Problem {
    Problem::new(StatusCode::FORBIDDEN, detail)
}
