//! What kind of thing a guest is.

/// A handler exports `jobcell:job/handler`. The next two are programs, for WASI 0.2 and for preview 1.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Handler,
    Command,
    Module,
    JavaScript,
}

impl Kind {
    pub(crate) fn is_program(self) -> bool {
        matches!(self, Self::Command | Self::Module)
    }

    /// Whether it is a core module, and so has WASI preview 1.
    pub(crate) fn is_module(self) -> bool {
        matches!(self, Self::Module | Self::JavaScript)
    }
}
