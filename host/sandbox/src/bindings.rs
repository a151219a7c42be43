//! The host's bindings for `wit/job.wit`.

wasmtime::component::bindgen!({
    path: "wit",
    world: "plugin",
    imports: {
        "jobcell:job/state.get": async | trappable,
        "jobcell:job/state.scan": async | trappable,
        "jobcell:job/state": trappable,
        "jobcell:job/config.secret": async | trappable,
        "jobcell:job/batches.results": async | trappable,
        "jobcell:job/batches.failures": async | trappable,
        "jobcell:job/batches": trappable,
        "jobcell:job/children": trappable,
        "jobcell:job/files": trappable,
        "jobcell:job/http": async,
        "jobcell:job/sql": async | trappable,
        "jobcell:job/steps": async | trappable,
        "jobcell:job/mail": async | trappable,
    },
    exports: { default: async },
    with: { "jobcell:job/children.child": crate::Child },
});
