//! Which settings a handler may have.

use axum::http::StatusCode;
use bytesize::ByteSize;
use jobcell_queue::{Handler, TenantSettings};
use jobcell_sandbox::{Guest, Limits, Origin};
use jobcell_worker::{http_access, limits_within};

use crate::{caller::Caller, problem::Problem, wire};

const MAX_ORIGINS: usize = 50;

/// Changes what `settings` give, if that is within the tenant's ceilings. Returns the limits of an attempt.
pub(super) fn apply(
    settings: &wire::HandlerSettings,
    handler: &mut Handler,
    ceilings: &TenantSettings,
    caller: &Caller,
) -> Result<Limits, Problem> {
    settings.check_args_and_env().map_err(Problem::bad_request)?;
    settings.apply_to(handler)?;
    handler.policy.validate()?;
    if handler.reuse && handler.record {
        let help = "give one of them; an attempt in a reused instance depends on the jobs before it";
        return Err(Problem::bad_request(format!("`reuse` and `record` do not combine\nhelp: {help}")));
    }
    if handler.reuse && handler.allow_files {
        let help =
            "give one of them; each job has folders of its own, and an instance keeps those of its first";
        return Err(Problem::bad_request(format!("`reuse` and `allow_files` do not combine\nhelp: {help}")));
    }
    if handler.reuse && handler.allow_steps {
        let help = "give one of them; a run must find the same fresh instance whenever it resumes";
        return Err(Problem::bad_request(format!("`reuse` and `allow_steps` do not combine\nhelp: {help}")));
    }
    if handler.transactional.is_some() && handler.allow_state {
        let help = "keep the state in that database; a conflict over state shows only after the commit";
        return Err(Problem::bad_request(format!(
            "`transactional` and `allow_state` do not combine\nhelp: {help}"
        )));
    }
    if settings.disk.is_some() && !handler.allow_files {
        return Err(Problem::bad_request("`disk` means nothing alone\nhelp: give `allow_files` too"));
    }
    if let Some((disk, ceiling)) =
        settings.disk.zip(ceilings.max_disk_bytes).filter(|(disk, most)| disk.as_u64() > *most)
    {
        return Err(above_ceiling(format!("{disk} of disk"), format!("`max_disk_bytes` of {ceiling}")));
    }

    let limits = Limits::default()
        .with(Some(handler.timeout), Some(ByteSize(handler.memory_bytes)))
        .map_err(Problem::bad_request)?;
    let allowed = limits_within(limits, ceilings);
    if settings.timeout > Some(allowed.timeout) {
        return Err(above_ceiling(
            format!("a timeout of {:?}", limits.timeout),
            format!("`max_timeout_ms` of {}", allowed.timeout.as_millis()),
        ));
    }
    if settings.memory > Some(allowed.memory) {
        return Err(above_ceiling(
            format!("{} of memory", limits.memory),
            format!("`max_memory_bytes` of {}", allowed.memory.as_u64()),
        ));
    }

    if let Some(origins) = &settings.allow_http {
        handler.allow_http = parse_origins(origins)?;
        handler.origins_by_operator = caller.operator().is_ok();
        if let Some(origin) = http_access(handler, ceilings).beyond_ceiling() {
            return Err(above_ceiling(
                origin.to_string(),
                format!("`allow_http` of {:?}", ceilings.allow_http.as_deref().unwrap_or_default()),
            ));
        }
    }
    Ok(allowed)
}

pub(super) fn check_program(handler: &Handler, guest: &Guest) -> Result<(), Problem> {
    if handler.allow_steps && guest.is_program() {
        return Err(Problem::bad_request(
            "a WASI program has no steps\nhelp: leave `allow_steps` out, and have a run call it with `steps.call`",
        ));
    }
    if handler.reuse && guest.is_program() {
        return Err(Problem::bad_request(
            "a WASI program ends with its job, so it cannot be reused\nhelp: leave `reuse` out",
        ));
    }
    Ok(())
}

fn parse_origins(texts: &[String]) -> Result<Vec<String>, Problem> {
    if texts.len() > MAX_ORIGINS {
        return Err(Problem::bad_request(format!(
            "there are over {MAX_ORIGINS} origins\nhelp: use a pattern, such as https://*.example.com"
        )));
    }
    texts
        .iter()
        .map(|text| text.parse::<Origin>().map(|origin| origin.to_string()).map_err(Problem::bad_request))
        .collect()
}

fn above_ceiling(asked: String, ceiling: String) -> Problem {
    let help = "stay within what `jobcell tenant show` lists, or have the operator raise the ceiling";
    Problem::new(
        StatusCode::PAYLOAD_TOO_LARGE,
        format!("{asked} is beyond the tenant's ceiling {ceiling}\nhelp: {help}"),
    )
}

/// A token that is limited to some job types can keep a grant that reaches beyond them, and cannot add one.
pub(super) fn check_reach(
    caller: &Caller,
    before: Option<&Handler>,
    handler: &Handler,
) -> Result<(), Problem> {
    let reach = |handler: &Handler| {
        let switches = [
            ("--allow-state", handler.allow_state),
            ("--allow-children", handler.allow_children),
            ("--allow-steps", handler.allow_steps),
        ];
        let mut flags =
            Vec::from_iter(switches.into_iter().filter(|(_, is_on)| *is_on).map(|(flag, _)| flag.to_owned()));
        flags.extend(handler.allow_secrets.iter().map(|prefix| format!("--allow-secrets {prefix}")));
        flags.extend(handler.connections().into_iter().map(|name| format!("--allow-connection {name}")));
        let told = [("--on-abandoned", &handler.on_abandoned), ("--on-rollback", &handler.on_rollback)];
        flags.extend(
            told.into_iter().filter_map(|(flag, job_type)| Some(format!("{flag} {}", job_type.as_ref()?))),
        );
        flags
    };
    let had = before.map(reach).unwrap_or_default();
    match reach(handler).into_iter().find(|flag| caller.grant().types.is_some() && !had.contains(flag)) {
        Some(flag) => Err(caller
            .beyond_types("the whole tenant")
            .about(format!("the handler does not have {flag} yet"))),
        None => Ok(()),
    }
}
