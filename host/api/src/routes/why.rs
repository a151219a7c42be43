//! What a job waits for.

use axum::{Json, extract::State as Shared};
use jobcell_queue::{Daemon, Deployment, Job, JobId, Scope, Standing, State, admin::OperatorLimits};
use jobcell_sandbox::journal::{Kind, StepState, StepSummary};

use super::{connections, jobs::not_found, journals};
use crate::{Api, caller::Caller, problem::Reply, request::Path, wire};

struct Facts {
    job: Job,
    steps: Vec<StepSummary>,
    standing: Standing,
    deployment: Option<Deployment>,
    /// Of the tenant, and of the type.
    pauses: (bool, bool),
    living_daemons: Vec<Daemon>,
}

/// How many of a run's steps are named.
const STEPS: usize = 20;

type Reason = Option<(&'static str, String)>;

/// Say what a job waits for.
#[utoipa::path(
    get, path = "/v1/jobs/{id}/why", operation_id = "why_why", security(("token" = ["read"])),
    responses((status = 200, body = wire::Why)),
)]
pub(super) async fn why(caller: Caller, Shared(api): Shared<Api>, Path(id): Path<JobId>) -> Reply<wire::Why> {
    let queue = caller.queue_of(Scope::Read, &id).await?;
    let tenant = caller.owner_of(&queue);
    let job_type = &queue.name().job_type;
    let (job, deployment, pauses, living_daemons) = tokio::try_join!(
        queue.job(&id),
        tenant.deployment(job_type),
        tenant.pauses(job_type),
        api.client.living_daemons()
    )?;
    let policy = deployment.as_ref().map(|it| it.handler.policy.clone()).unwrap_or_default();
    let job = job.ok_or_else(|| not_found(&id))?;
    let is_held = matches!(job.state, State::Delayed | State::Waiting);
    let facts = Facts {
        steps: if is_held { journals::read(&api, &queue, &job).await?.summaries() } else { Vec::new() },
        job,
        standing: queue.standing(&id, &policy).await?,
        deployment,
        pauses,
        living_daemons,
    };

    let reasons = facts
        .reasons()
        .into_iter()
        .flatten()
        .map(|(code, message)| wire::Reason { code: code.into(), message });
    Ok(Json(wire::Why { id: id.to_string(), state: facts.job.state.to_string(), reasons: reasons.collect() }))
}

impl Facts {
    fn reasons(&self) -> Vec<Reason> {
        match self.job.state {
            State::Claimed => vec![Some((
                "running",
                "it is claimed: a daemon runs it or, if that has died, it runs again when the lease ends"
                    .into(),
            ))],
            State::Abandoned => {
                vec![Some(("ended", "`jobcell job` shows why, and `jobcell retry` runs it again".into()))]
            }
            state if state.has_ended() => vec![Some(("ended", "it waits for nothing".into()))],
            State::Ready => vec![
                self.handler(),
                self.pause(),
                self.tenant(),
                self.daemons().or_else(|| self.files()),
                self.connection(),
                self.key_rate(),
                self.rate(),
                self.concurrency(),
                self.line(),
            ],
            _ => {
                let mut reasons =
                    Vec::from_iter(self.steps.iter().filter_map(|it| self.step(it)).take(STEPS).map(Some));
                let own_wait =
                    self.own_wait().filter(|_| reasons.is_empty() || self.standing.key_holder.is_some());
                reasons.extend([
                    self.key_rate().filter(|_| self.standing.key_holder.is_none()).or(own_wait),
                    self.handler(),
                    self.pause(),
                    self.tenant(),
                    self.daemons().or_else(|| self.files()),
                    self.connection(),
                ]);
                reasons
            }
        }
    }

    fn step(&self, StepSummary { name, kind, state, due_at, children, .. }: &StepSummary) -> Reason {
        let due_at = due_at.map(wire::time);
        match (state, kind, children) {
            (StepState::Sleeping, ..) => {
                Some(("sleep", format!("it sleeps in the step `{name}` until {}", due_at?)))
            }
            (StepState::Retrying, ..) => {
                let remedy = if self.steps.iter().all(|it| it.kind == Kind::Run || it.finished_at.is_some()) {
                    "; `jobcell promote` makes it ready now"
                } else {
                    ""
                };
                Some((
                    "delay",
                    format!("the next attempt of the step `{name}` is due at {}{remedy}", due_at?),
                ))
            }
            (StepState::Waiting, Kind::Wait, _) => {
                let until = due_at.map(|time| format!(" until {time}")).unwrap_or_default();
                Some((
                    "signal",
                    format!("it waits for the signal `{name}`{until}; `jobcell signal` sends that"),
                ))
            }
            (StepState::Waiting, _, Some(it)) => {
                let (left, total, child) = (it.total - it.done, it.total, it.id.as_deref()?);
                let which = if total == 1 {
                    "its child".into()
                } else {
                    format!("{left} of its {total} children, such as")
                };
                Some((
                    "children",
                    format!("the step `{name}` waits for {which} {child}; ask `jobcell why` of that"),
                ))
            }
            _ => None,
        }
    }

    fn own_wait(&self) -> Reason {
        if let Some(holder) = &self.standing.key_holder {
            return Some(("order-key", format!("its order key is held by job {holder}")));
        }
        let kind = if self.job.attempts > 0 { "its next attempt is" } else { "it is delayed, and" };
        Some((
            "delay",
            format!("{kind} due at {}; `jobcell promote` makes it ready now", wire::time(self.job.due_at?)),
        ))
    }

    fn handler(&self) -> Reason {
        let job_type = &self.job.queue.job_type;
        self.deployment
            .is_none()
            .then(|| ("no-handler", format!("`{job_type}` has no handler; `jobcell deploy` gives it one")))
    }

    fn pause(&self) -> Reason {
        match self.pauses {
            (true, _) => Some(("paused", "its tenant is paused; `jobcell resume --all` ends that".into())),
            (_, true) => Some((
                "paused",
                format!("its type is paused; `jobcell resume {}` ends that", self.job.queue.job_type),
            )),
            _ => None,
        }
    }

    fn tenant(&self) -> Reason {
        let Deployment { tenant, may_run, .. } = self.deployment.as_ref()?;
        if tenant.suspended {
            return Some((
                "suspended",
                "its tenant is suspended; the operator can end that with `jobcell tenant resume`".into(),
            ));
        }
        let budget = tenant.max_cpu_ms.filter(|_| !may_run && self.pauses == (false, false))?;
        Some((
            "cpu-budget",
            format!(
                "its tenant has used its {budget} ms of CPU time for this period of {} ms; `jobcell tenant show` says when the next begins, and the operator can raise that",
                tenant.cpu_period_ms
            ),
        ))
    }

    fn daemons(&self) -> Reason {
        let mut working: Vec<_> =
            self.living_daemons.iter().filter(|daemon| daemon.obstacle.is_none()).collect();
        if working.is_empty() {
            return Some((
                "no-daemon",
                "no daemon is claiming jobs; the operator can start `jobcell serve`, or see `jobcell daemons`".into(),
            ));
        }
        working.retain(|daemon| daemon.placement.takes(&self.job.queue));
        let queue = self.job.queue.to_string();
        let Some(first) = working.first() else {
            let remedy = "the operator can start one whose --only and --except allow that";
            return Some(("placement", format!("no daemon that is up takes the jobs of {queue}; {remedy}")));
        };
        let reason = first
            .broken
            .get(&queue)
            .filter(|_| working.iter().all(|daemon| daemon.broken.contains_key(&queue)))?;
        Some(("broken-handler", format!("no daemon can load its handler: {reason}")))
    }

    fn files(&self) -> Reason {
        self.deployment.as_ref().filter(|it| it.handler.allow_files)?;
        let problem = self.living_daemons.iter().find_map(|daemon| daemon.file_problem.as_ref())?;
        Some((
            "files",
            format!("a daemon cannot run jobs with files, which costs them no attempt: {problem}"),
        ))
    }

    fn connection(&self) -> Reason {
        let name = self.deployment.as_ref()?.handler.transactional.as_ref()?;
        let problem =
            connections::problem_of(&self.living_daemons, &format!("{}/{name}", self.job.queue.tenant))?;
        Some((
            "connection",
            format!("a daemon cannot use its database, which costs it no attempt: {problem}"),
        ))
    }

    fn rate(&self) -> Reason {
        let (rate, wait) = self.deployment.as_ref()?.handler.policy.rate.zip(self.standing.held_back_for)?;
        Some((
            "rate",
            format!(
                "its type's rate of {rate} allows no more for {:.1} s; {}",
                wait.as_secs_f64(),
                self.remedy("--rate", |limits| limits.rate.is_some())
            ),
        ))
    }

    fn key_rate(&self) -> Reason {
        let (rate, wait) =
            self.deployment.as_ref()?.handler.policy.key_rate.zip(self.standing.key_held_back_for)?;
        Some((
            "key-rate",
            format!(
                "its order key's rate of {rate} allows no more for {:.1} s; `jobcell handler set --key-rate` changes that",
                wait.as_secs_f64()
            ),
        ))
    }

    fn remedy(&self, flag: &str, is_operators: fn(&OperatorLimits) -> bool) -> String {
        let limits =
            self.deployment.as_ref().and_then(|it| it.tenant.type_limits.get(&self.job.queue.job_type));
        let who = if limits.is_some_and(is_operators) { "the operator's " } else { "" };
        format!("{who}`jobcell handler set {flag}` changes that")
    }

    fn concurrency(&self) -> Reason {
        let Deployment { handler, tenant, .. } = self.deployment.as_ref()?;
        let claimed = self.standing.claimed;
        if let Some(limit) = handler.policy.concurrency.filter(|&limit| claimed >= limit.into()) {
            return Some((
                "concurrency",
                format!(
                    "its type may run {limit} at once, and does; {}",
                    self.remedy("--concurrency", |limits| limits.concurrency.is_some())
                ),
            ));
        }
        let limit = tenant
            .max_concurrency
            .filter(|limit| claimed >= limit * self.living_daemons.len().max(1) as u64)?;
        Some(("tenant-concurrency", format!("its tenant may run {limit} at once on each daemon, and does")))
    }

    fn line(&self) -> Reason {
        let Standing { ahead, may_be_more, .. } = self.standing;
        let count = match ahead {
            0 => "no job is".into(),
            1 => "1 job is".into(),
            _ => format!("{}{ahead} jobs are", if may_be_more { "at least " } else { "" }),
        };
        Some(("ahead", format!("{count} ahead of it")))
    }
}
