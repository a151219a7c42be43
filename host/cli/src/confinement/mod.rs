//! The second wall: what the kernel refuses to a process, even after an escape from the sandbox.

mod files;
mod processes;
mod system_calls;

pub(crate) use self::{
    files::Paths,
    processes::{
        Confinement, LANDLOCK, REQUIREMENTS, SECCOMP, confine_compiler, confine_daemon, confine_redis,
    },
};
