//! How a guest is called.

use wasmtime::{InstancePre, TypedFunc};
use wasmtime_wasi::p2::bindings::CommandPre;

use super::{host::Host, kind::Kind};
use crate::bindings::{Plugin, PluginPre};

pub(crate) const START: &str = "_start";

/// How a guest is called.
#[derive(Clone)]
pub(crate) enum Entry {
    Handler(PluginPre<Host>),
    Command(CommandPre<Host>),
    Module(InstancePre<Host>),
    /// The interpreter of ruby.wasm's npm packages.
    Ruby(InstancePre<Host>),
    /// jobcell's runtime for JavaScript.
    JavaScript(InstancePre<Host>),
}

/// An instance that can run more than one job.
pub(super) enum Started {
    Handler(Plugin),
    JavaScript(TypedFunc<(), ()>),
}

impl Entry {
    pub(crate) fn kind(&self) -> Kind {
        match self {
            Self::Handler(_) => Kind::Handler,
            Self::Command(_) => Kind::Command,
            Self::Module(_) | Self::Ruby(_) => Kind::Module,
            Self::JavaScript(_) => Kind::JavaScript,
        }
    }
}
