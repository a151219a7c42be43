//! The queue against a real Redis. One test binary, because each takes a while to link.

mod bulk;
mod changes;
mod damage;
mod endings;
mod faults;
mod files;
mod fixture;
mod flow;
mod invariants;
mod layout;
mod model;
mod model_test;
mod round_numbers;
mod schedules;
mod script_faults;
mod sharing;
mod shortcuts;
mod transitions;
