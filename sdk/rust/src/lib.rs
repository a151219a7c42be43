//! Write a jobcell handler as one function, from a [`Payload`] to an [`Output`].
//!
//! ```ignore
//! jobcell_sdk::handler!(shout);
//!
//! fn shout(text: String) -> jobcell_sdk::Result<String> {
//!     Ok(text.to_uppercase())
//! }
//! ```
#![warn(missing_docs)]

pub mod batch;
mod child;
pub mod context;
mod convert;
mod error;
pub mod http;
pub mod mail;
mod pages;
pub mod sql;
pub mod state;
pub mod steps;

pub use bindings::jobcell::job::config;
pub use child::{Child, Priority};
pub use convert::{Json, Output, Payload};
pub use error::{Error, Result};

/// Says how far the job has got, for `jobcell job` and `enqueue --wait`.
pub fn progress(percent: u8, message: &str) {
    bindings::jobcell::job::progress::report(percent, message);
}

#[doc(hidden)]
#[allow(missing_docs, reason = "wit/job.wit documents what needs it")]
pub mod bindings {
    wit_bindgen::generate!({ path: "wit", world: "plugin", pub_export_macro: true });
}

#[doc(hidden)]
pub fn run<P: Payload, O: Output>(
    handler: impl FnOnce(P) -> Result<O>,
    payload: Vec<u8>,
) -> Result<Vec<u8>, error::Failure> {
    P::from_bytes(payload).and_then(handler).and_then(O::into_bytes).map_err(Error::into_failure)
}

/// Makes a function the component's handler.
#[macro_export]
macro_rules! handler {
    ($function:expr) => {
        const _: () = {
            use $crate::bindings::{
                self as jobcell_bindings, exports::jobcell::job::handler as jobcell_handler,
            };

            struct JobcellHandler;

            impl jobcell_handler::Guest for JobcellHandler {
                fn run(payload: Vec<u8>) -> $crate::Result<Vec<u8>, jobcell_handler::Failure> {
                    $crate::run($function, payload)
                }
            }

    jobcell_bindings::export!(JobcellHandler with_types_in jobcell_bindings);
        };
    };
}

/// Rounds up, so that nothing happens early.
fn millis(duration: std::time::Duration) -> u64 {
    duration.as_nanos().div_ceil(1_000_000).try_into().unwrap_or(u64::MAX)
}
