//! Does what its payload says, good or bad. The payload is a command, a space and an argument; any
//! other payload is returned as it is.

use std::{
    hint::black_box,
    io::Write,
    sync::atomic::{AtomicU32, Ordering},
    time::{Duration, Instant},
};

use exports::jobcell::job::handler::{Failure, Guest, Postponement, Uncaught};
use jobcell::job::{config, context};

mod capabilities;

wit_bindgen::generate!({ path: "../../../wit", world: "plugin" });
export!(Puppet);

struct Puppet;

static CALLS: AtomicU32 = AtomicU32::new(0);

impl Guest for Puppet {
    fn run(payload: Vec<u8>) -> Result<Vec<u8>, Failure> {
        let text = str::from_utf8(&payload).unwrap_or_default();
        if text.starts_with(r#"{"batch""#) && config::get("read-batch").is_some() {
            return Ok(capabilities::read_batch().into());
        }
        // From a PHP queue it comes as JSON: a string, or the param `do`.
        let in_json = text
            .strip_prefix(r#"{"do":""#)
            .or(text.strip_prefix('"'))
            .and_then(|rest| rest.split('"').next());
        let text = in_json.unwrap_or(text);
        let (command, argument) = text.split_once(' ').unwrap_or((text, ""));
        let number: u64 = argument.parse().unwrap_or(u64::MAX);
        let postponement = || Postponement { message: "later".into(), delay_ms: number };

        match command {
            "steps" => return capabilities::run_steps(argument).map(Vec::from),
            "context" => return Ok(describe_context().into()),
            "count-calls" => return Ok((CALLS.fetch_add(1, Ordering::Relaxed) + 1).to_string().into()),
            "look-around" => return Ok(look_around(argument).into()),
            "return" => return Ok(vec![b'x'; number as usize]),
            "retry" => return Err(Failure::Retry(argument.into())),
            "retry-long" => return Err(Failure::Retry("é".repeat(number as usize))),
            "retry-after" => return Err(Failure::RetryAfter(postponement())),
            "snooze" => return Err(Failure::Snooze(postponement())),
            "abandon" => return Err(Failure::Abandon(argument.into())),
            "throw" => {
                let (kind, trace) = ("ValueError".into(), "at line 7".into());
                return Err(Failure::Exception(Uncaught { kind, message: argument.into(), trace }));
            }
            "allocate-politely" if Vec::<u8>::new().try_reserve(number as usize).is_err() => {
                return Err(Failure::Abandon("not my fault".into()));
            }

            "abandon-unless" if config::get(argument).is_none() => {
                return Err(Failure::Abandon(argument.into()));
            }

            "print" => println!("{argument}"),
            "panic" => crash(argument),
            "panic-until" if u64::from(context::attempt()) < number => crash("too early"),
            "exit" => std::process::exit(number as i32),
            "sleep" => std::thread::sleep(Duration::from_millis(number)),
            "sleep-once" if context::attempt() == 1 => std::thread::sleep(Duration::from_millis(number)),
            "spin" => spin(Duration::from_millis(number)),
            "compute" => compute(Duration::from_millis(number)),
            "recurse" => _ = recurse(number),
            "recurse-wide" => _ = recurse_wide(number),
            "allocate" => (0..number).for_each(|_| std::mem::forget(black_box(vec![1u8; 1 << 20]))),
            "hold" => {
                let held = black_box(vec![1u8; (number as usize) << 20]);
                std::thread::sleep(Duration::from_millis(30));
                drop(held);
            }
            "flood" => (0..number).for_each(|line| _ = writeln!(std::io::stdout(), "line {line:01000}")),
            "hoard" => (0..number).for_each(|_| std::mem::forget(wasip2::cli::stdout::get_stdout())),
            "random" => _ = wasip2::random::random::get_random_bytes(number),
            _ => {}
        }
        Ok(payload)
    }
}

fn describe_context() -> String {
    let (id, tenant, job_type) = (context::id(), context::tenant(), context::job_type());
    format!(
        "{id} {tenant} {job_type} {}/{} {}",
        context::attempt(),
        context::max_attempts(),
        context::time_left_ms()
    )
}

/// `address` is a listener that the test has started.
fn look_around(address: &str) -> String {
    format!(
        "variables={} arguments={} files={} network={}",
        std::env::vars().count(),
        std::env::args().count(),
        std::fs::read_dir("/").is_ok() || std::fs::read_dir(".").is_ok(),
        std::net::TcpStream::connect(address).is_ok(),
    )
}

#[inline(never)]
fn crash(message: &str) {
    panic!("{message}");
}

fn spin(duration: Duration) {
    let began = Instant::now();
    while began.elapsed() < duration {
        (0..10_000).for_each(|round| _ = black_box(round));
    }
}

/// Like `spin`, but a gap of a millisecond or more is time in line for a core, and does not count.
fn compute(mut left: Duration) {
    while !left.is_zero() {
        let began = Instant::now();
        (0..1000).for_each(|round| _ = black_box(round));
        left = left
            .saturating_sub(Some(began.elapsed()).filter(|took| took.as_millis() == 0).unwrap_or_default());
    }
}

/// Uses WebAssembly's own stack only.
#[inline(never)]
fn recurse(depth: u64) -> u64 {
    if depth < 2 { depth } else { recurse(depth - 1).rotate_left(3) ^ recurse(depth / 2 % 2) }
}

/// Uses the stack in linear memory.
#[inline(never)]
fn recurse_wide(depth: u64) -> u64 {
    let frame = black_box([depth; 128]);
    if depth == 0 { 0 } else { recurse_wide(depth - 1) + black_box(&frame)[7] }
}
