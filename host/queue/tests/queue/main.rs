//! The queue against a real Redis. One test binary, because each takes a while to link.

mod faults;
mod fixture;
mod invariants;
mod layout;
mod model;
mod model_test;
mod transitions;
