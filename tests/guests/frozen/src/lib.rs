//! Uses every function of the WIT as it was at 1.1.0. The payload is a URL to post to.

use exports::jobcell::job::handler::{Failure, Guest};
use jobcell::job::{children, config, context, http, progress, state};

wit_bindgen::generate!({ path: "job-1.1.0.wit", world: "plugin" });
export!(Frozen);

struct Frozen;

impl Guest for Frozen {
    fn run(url: Vec<u8>) -> Result<Vec<u8>, Failure> {
        progress::report(50, "half");
        state::set("kept", b"1");
        state::add("kept", 2);
        state::delete("absent");

        let child = children::Child::new("next", context::id().as_bytes());
        child.set_delay_ms(3_600_000);
        child.set_dedup("twin");
        child.set_debounce("twin", None);
        child.set_idempotency_key("once");
        child.set_priority(children::Priority::Low);
        child.set_order_key("line");
        child.set_expires_in_ms(7_200_000);
        child.set_follow_up("last", Some("7"));
        child.join_batch();
        children::enqueue(child);

        let response =
            http::send("POST", &String::from_utf8_lossy(&url), &[], b"hello", Some(context::time_left_ms()))
                .map_err(|error| Failure::Abandon(format!("{error:?}")))?;
        let words = [
            context::tenant(),
            context::job_type(),
            format!("{}/{}", context::attempt(), context::max_attempts()),
            config::get("colour").unwrap_or_default(),
            config::secret("key").unwrap_or_default(),
            String::from_utf8_lossy(&state::get("kept").unwrap_or_default()).into(),
            format!("{} {}", response.status, String::from_utf8_lossy(&response.body)),
        ];
        Ok(words.join(" ").into())
    }
}
