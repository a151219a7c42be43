//! The command `steps`: uses capabilities, a step after each semicolon, and returns what they gave.

use wstd::http::{Client, Request};

use crate::{
    Failure,
    jobcell::job::{batches, children, config, context, progress, state},
};

pub(crate) fn run_steps(steps: &str) -> Result<String, Failure> {
    let mut given = Vec::new();
    let text = |value: Option<Vec<u8>>| {
        value.map_or("none".into(), |bytes| String::from_utf8_lossy(&bytes).into_owned())
    };
    for step in steps.split(';') {
        let [verb, first, second] =
            std::array::from_fn(|index| step.split_whitespace().nth(index).unwrap_or_default());
        let number: i64 = second.parse().unwrap_or_default();
        match verb {
            "get" => given.push(text(state::get(first))),
            "set" => state::set(first, second.as_bytes()),
            "fill" => state::set(first, &vec![b'x'; number as usize]),
            "set-many" => (0..number).for_each(|key| state::set(&format!("{first}{key}"), b"")),
            "delete" => state::delete(first),
            "add" => state::add(first, number),
            "expire" => state::expire(first, number as u64),
            "scan" => given.extend(
                pages(|after| state::scan(first, after), |(key, _)| key).into_iter().map(|(key, _)| key),
            ),
            // A batch with the follow-ups `next` and `success`, whose jobs have the given payloads.
            "fan-out" => {
                let batch = batches::create(Some("next"), Some("success"), Some("7"));
                for payload in second.split(',') {
                    let child = children::Child::new(first, payload.replace('_', " ").as_bytes());
                    child.set_batch(&batch);
                    given.push(children::enqueue_with_id(child));
                }
                batches::seal(&batch);
                given.push(batch);
            }
            "origin" => given.push(format!(
                "{:?}",
                (context::schedule(), context::tick_ms(), context::key(context::KeyKind::Order))
            )),
            "increment" => {
                let old: i64 = text(state::get(first)).parse().unwrap_or(0);
                state::set(first, (old + 1).to_string().as_bytes());
            }
            "children" => (0..number).for_each(|_| children::enqueue(children::Child::new(first, b"child"))),
            "progress" => progress::report(number as u8, first),
            "batch-children" | "ordered-children" => (0..number).for_each(|index| {
                let child = children::Child::new(first, index.to_string().as_bytes());
                if verb == "batch-children" {
                    child.join_batch()
                } else {
                    child.set_order_key("family")
                }
                children::enqueue(child);
            }),
            "urgent-child" => {
                let child = children::Child::new(first, b"urgent");
                child.set_priority(children::Priority::High);
                child.set_expires_in_ms(3_600_000);
                child.set_follow_up(second, Some("7"));
                children::enqueue(child);
            }
            "panic-once" if context::attempt() == 1 => panic!("once"),
            "forget-child" => std::mem::forget(children::Child::new(first, b"child")),
            "late-twin" => {
                let child = children::Child::new(first, b"twin");
                child.set_delay_ms(3_600_000);
                child.set_dedup("twin");
                children::enqueue(child);
            }
            "config" => given.push(text(config::get(first).map(Vec::from))),
            "secret" => given.push(text(config::secret(first).map(Vec::from))),
            "GET" | "POST" | "TRACE" => {
                given.push(fetch(verb, first, second).map_err(|error| Failure::Retry(format!("{error:#}")))?)
            }
            "impatient-GET" => {
                let (mut client, patience) = (Client::new(), std::time::Duration::from_millis(number as u64));
                client.set_connect_timeout(patience);
                client.set_between_bytes_timeout(patience);
                let fetched = wstd::runtime::block_on(async {
                    let mut response = client.send(Request::get(first).body(())?).await?;
                    response.body_mut().str_contents().await.map(String::from)
                });
                given.push(fetched.unwrap_or_else(|error| format!("{error:?}")));
            }
            "ignore-body" => {
                let request = Request::get(first).body(()).unwrap();
                given
                    .push(wstd::runtime::block_on(Client::new().send(request)).unwrap().status().to_string());
            }
            "sleep-and-GET" | "spin-and-GET" => {
                let (began, pause) =
                    (std::time::Instant::now(), std::time::Duration::from_millis(number as u64));
                if verb == "sleep-and-GET" {
                    std::thread::sleep(pause)
                } else {
                    crate::spin(pause)
                }
                let url = format!("{first}?paused_ms={}", began.elapsed().as_millis());
                given.push(fetch("GET", &url, "").map_err(|error| Failure::Retry(error.to_string()))?);
            }
            "abandon" => return Err(Failure::Abandon("as told".into())),
            "fetch-many" => (0..number)
                .try_for_each(|_| fetch("GET", first, "").map(drop))
                .map_err(|error| Failure::Retry(error.to_string()))?,
            "sleep" if second != "once" || context::attempt() == 1 => {
                std::thread::sleep(std::time::Duration::from_millis(first.parse().unwrap_or_default()));
            }
            "roll" => given.push(format!(
                "{} at {:?}",
                wasip2::random::random::get_random_u64(),
                std::time::SystemTime::now()
            )),
            "fetch-with-secret" => {
                let secret = config::secret(second).unwrap_or_default().replace('+', "%2B");
                given.push(
                    fetch("GET", &format!("{first}?key={secret}"), "")
                        .map_err(|error| Failure::Retry(error.to_string()))?,
                );
            }
            "leak" => {
                println!("printed {}", given.join(" "));
                return Err(Failure::Abandon(format!("said {}", given.join(" "))));
            }
            "panic" => panic!("as told"),
            _ => {}
        }
    }
    Ok(given.join(" "))
}

/// What a batch's follow-up can read of it.
pub(crate) fn read_batch() -> String {
    let results = pages(batches::results, |it| &it.id)
        .into_iter()
        .map(|it| String::from_utf8(it.value.unwrap()).unwrap());
    let failures =
        pages(batches::failures, |it| &it.id).into_iter().map(|it| format!("{}:{}", it.id, it.state));
    format!("{} | {}", Vec::from_iter(results).join(" "), Vec::from_iter(failures).join(" "))
}

fn pages<T>(read: impl Fn(Option<&str>) -> Vec<T>, cursor: fn(&T) -> &String) -> Vec<T> {
    let mut all = Vec::new();
    loop {
        match read(all.last().map(|last| cursor(last).as_str())) {
            page if page.is_empty() => return all,
            page => all.extend(page),
        }
    }
}

fn fetch(method: &str, url: &str, body: &str) -> wstd::http::Result<String> {
    wstd::runtime::block_on(async {
        let request = Request::builder()
            .method(method)
            .uri(url)
            .header("authorization", "from the guest")
            .body(body.to_owned())?;
        let mut response = Client::new().send(request).await?;
        let status = response.status().as_u16();
        Ok(format!("{status} {:.2000}", response.body_mut().str_contents().await?))
    })
}
