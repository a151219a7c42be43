//! Does what its payload says, with the SDK.

use std::{
    hash::BuildHasher,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use jobcell_sdk::{Child, Error, Json, Output, Result, batch, config, context, http, state};

jobcell_sdk::handler!(run);

#[derive(serde::Deserialize)]
struct Line {
    count: u32,
}

#[derive(Default, serde::Deserialize)]
#[serde(default)]
struct Order {
    /// A follow-up's payload has none.
    r#do: String,
    url: String,
    lines: Vec<Line>,
    children: Vec<String>,
    batch: String,
    at_ms: u64,
    data: Vec<u32>,
}

const HOUR: Duration = Duration::from_secs(3600);

fn about_the_job() -> Result<Vec<u8>> {
    let unix_ms = |time: SystemTime| time.duration_since(UNIX_EPOCH).unwrap().as_millis();
    let keys = [
        context::order_key(),
        context::dedup_key(),
        context::debounce_key(),
        context::idempotency_key(),
        context::root(),
    ];
    let origin = [context::schedule(), context::parent(), context::batch()];
    Json((context::enqueued_at().map(unix_ms), context::tick().map(unix_ms), origin, keys)).into_bytes()
}

fn scan() -> Result<Vec<u8>> {
    let later = state::scan_after::<String>("a/", "a/2").collect::<Result<Vec<_>>>()?;
    let mut all = Vec::new();
    for entry in state::scan::<Json<u32>>("a/") {
        let (key, Json(value)) = entry?;
        state::delete(&key);
        all.push((key, value));
    }
    Json((later, all)).into_bytes()
}

fn fan_out(verbs: &[String]) -> Result<Vec<u8>> {
    let id = batch::new().follow_up("greet").on_success("greet").data([7])?.create();
    let mut children = Vec::new();
    for verb in verbs {
        children.push(Child::new("greet", format!(r#"{{"do":"{verb}"}}"#))?.batch(&id).enqueue_with_id());
    }
    batch::seal(&id);
    Json((id, children)).into_bytes()
}

fn run(Json(order): Json<Order>) -> Result<Vec<u8>> {
    let object = |name, value: u32| std::collections::BTreeMap::from([(name, value)]);
    match order.r#do.as_str() {
        "text" => return "é".into_bytes(),
        "json" => return Json(object("total", order.lines.iter().map(|line| line.count).sum())).into_bytes(),
        "nothing" => println!("printed"),
        "retry" => return Err(Error::retry_after(Duration::from_millis(1500), "later")),
        "snooze" => return Err(Error::snooze(Duration::from_secs(2), "later")),
        "abandon" => return Err(Error::abandon("never")),
        "crash" => panic!("as told"),              // The line of the crash
        "question-mark" => _ = "x".parse::<u8>()?, // The line of the question mark
        "effects" => {
            state::set("seen", Json([state::get::<String>("seen")?, config::get("colour")]))?;
            state::add("count", 2);
            Child::new(&context::job_type(), r#"{"do":"nothing"}"#)?.delay(Duration::from_secs(3)).enqueue();
        }
        "count" => return Json(state::get::<Json<u32>>("seen")?.map(|count| count.0)).into_bytes(),
        "options" => {
            jobcell_sdk::progress(50, "half");
            let child = Child::new("next", ())?
                .debounce("d", Some(Duration::from_secs(1)))
                .idempotency_key("i")
                .order_key("o");
            let child = child.priority(jobcell_sdk::Priority::High).expires_in(Duration::from_secs(2));
            child.follow_up("last", [7])?.join_batch().enqueue();
        }
        "http" => {
            let response = http::post(order.url).json(&object("n", 1)).send()?;
            return Ok(format!("{} {}", response.status, response.text()).into());
        }
        "files" => {
            let text =
                std::fs::read_to_string("/in/a/note.txt")? + &std::fs::read_to_string("/assets/end.txt")?;
            std::fs::create_dir("/out/b")?;
            std::fs::write("/out/b/loud.txt", text.to_uppercase())?;
            Child::new("next", ())?.file("loud", "/out/b/loud.txt").enqueue();
        }
        "context" => return about_the_job(),
        "secrets" => {
            return Json(["shared_token", "private"].map(|name| config::secret(name).map(|it| it.len())))
                .into_bytes();
        }
        "expire" => {
            state::set("a/1", "1")?;
            state::add("a/2", 2);
            for key in ["a/3", "a/4", "b/1"] {
                state::set(key, "3")?;
            }
            for key in ["a/1", "a/2", "a/3"] {
                state::expire(key, HOUR);
            }
        }
        "scan" => return scan(),
        "fan-out" => return fan_out(&order.children),
        "join" => {
            let at = UNIX_EPOCH + Duration::from_millis(order.at_ms);
            let id = Child::new("next", ())?.at(at).batch(&order.batch).enqueue_with_id();
            batch::seal(&order.batch);
            return Json([id]).into_bytes();
        }
        "" => {
            let results = batch::results::<String>().collect::<Result<Vec<_>>>()?;
            let failures =
                Vec::from_iter(batch::failures().map(|it| (it.id, it.state, it.cause, it.message)));
            return Json((order.data, results, failures)).into_bytes();
        }
        "random" => return Json([0, 1].map(|it| std::hash::RandomState::new().hash_one(it))).into_bytes(),
        _ => {}
    }
    Ok(Vec::new())
}
