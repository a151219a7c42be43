//! Any lines give an error, or steps that do not depend on where the journal's pieces end.
#![no_main]

use jobcell_sandbox::journal::Journal;
use serde_json::{Value, json};

/// A valid line, so that the fuzzer also tries every order of events.
fn line(&[kind, step, number, flags]: &[u8; 4]) -> Value {
    let name = ["a", "b"][usize::from(step & 1)];
    let stem = ["x.s", "x.t"][usize::from(step >> 1 & 1)];
    let step = json!([name, step >> 2 & 1]);
    let at = [0, 1, -1, i64::MAX, i64::MIN][usize::from(flags >> 5) % 5];
    let count = if number == u8::MAX { u32::MAX } else { u32::from(number % 4) };
    let given = |bit: u8, value: Value| if flags >> bit & 1 == 1 { value } else { Value::Null };
    match kind % 9 {
        0 => json!({"began": {"at": at, "seed": "00", "version": count}}),
        1 => json!({"migrated": {"version": count}}),
        2 => {
            let kind = ["run", "sleep", "wait", "call", "map"][usize::from(kind / 9) % 5];
            let children = given(1, json!(["x", count]));
            json!({"started": {"step": step, "kind": kind, "at": at, "due_at": given(0, at.into()), "children": children}})
        }
        3 => json!({"sent": {"step": step, "stem": stem, "positions": [count, flags % 4]}}),
        4 => {
            json!({"done": {"step": step, "at": at, "result": given(0, "r".into()), "has_signal": flags & 2 != 0}})
        }
        5 => {
            let retry_at = given(0, at.into());
            json!({"failed": {"step": step, "started_at": at, "at": at, "cause": "trap", "message": "", "retry_at": retry_at}})
        }
        6 => json!({"abandoned": {"step": step}}),
        7 => json!({"signal": {"at": at, "name": name, "payload": "p"}}),
        _ => {
            let state = ["done", "abandoned", "cancelled"][usize::from(kind / 9) % 3];
            json!({"child": {"at": at, "job": format!("{stem}-{count:04}"), "state": state, "result": given(0, "r".into())}})
        }
    }
}

/// Returns whether the lines are valid.
fn check(lines: &[u8]) -> bool {
    let (mut whole, mut in_pieces) = (Journal::default(), Journal::default());
    let is_valid = whole.read(lines).is_ok();
    assert_eq!(
        lines.split_inclusive(|&byte| byte == b'\n').all(|line| in_pieces.read(line).is_ok()),
        is_valid
    );
    let [one, other] =
        [&whole, &in_pieces].map(|it| format!("{:?} {:?}", it.summaries(), it.unused_signals()));
    assert_eq!(one, other);
    for children in whole.summaries().into_iter().filter_map(|step| step.children) {
        assert!(children.done <= children.total, "{children:?}");
    }
    is_valid
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if input.starts_with(b"{") {
        check(input);
    } else {
        let lines: String =
            input.as_chunks().0.iter().take(24).map(|bytes| format!("{}\n", line(bytes))).collect();
        assert!(check(lines.as_bytes()), "{lines}");
    }
});
