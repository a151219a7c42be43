//! A run that does as it is told: by the variable `CODE` or else by its payload, with `;` between the lines.
//! It returns what each line has given, with spaces between.

use std::{
    fs,
    io::Write,
    time::{Duration, SystemTime},
};

use jobcell_sdk::{Child, Error, Result, config, context, http, mail, sql, state, steps};

jobcell_sdk::handler!(follow);

fn follow(payload: String) -> Result<String> {
    let code = std::env::var("CODE").unwrap_or(payload);
    let given = code.split(';').map(|text| line(text.trim())).collect::<Result<Vec<_>>>()?;
    Ok(Vec::from_iter(given.into_iter().filter(|text| !text.is_empty())).join(" "))
}

fn split(text: &str) -> (&str, &str) {
    text.split_once(' ').unwrap_or((text, ""))
}

fn millis(text: &str) -> Result<Duration> {
    Ok(Duration::from_millis(text.parse()?))
}

fn line(text: &str) -> Result<String> {
    let (verb, rest) = split(text);
    let (name, more) = split(rest);
    Ok(match verb {
        "run" => steps::run(name, || {
            more.split(',').try_fold(String::new(), |all, it| Ok(all + &act(it.trim())?))
        })?,
        "sleep" => steps::sleep(name, millis(more)?).map(|()| String::new())?,
        "wait" => steps::wait(name, millis(more).ok())?.unwrap_or("timeout".into()),
        "call" => steps::call(name, split(more).0, split(more).1.replace('|', ";"))?,
        "map" => {
            let (job_type, (count, payload)) = (split(more).0, split(split(more).1));
            let payloads = (0..count.parse()?).map(|number: u32| payload.replace("{}", &number.to_string()));
            steps::map::<String>(name, job_type, payloads)?.join(",")
        }
        "repeat" => (0..name.parse()?).try_fold(String::new(), |_, _: u32| line(more))?,
        "try" => {
            let (first, second) = rest.split_once(" or ").unwrap_or((rest, ""));
            line(first).or_else(|error| Ok::<_, Error>(format!("{}[{error}]", line(second)?)))?
        }
        "undo" => {
            let (first, second) = rest.split_once(" with ").unwrap_or((rest, ""));
            line(first).or_else(|error| line(second).and(Err(error)))?
        }
        "hide" => line(rest).map_err(|_| Error::abandon("hidden"))?,
        "if-config" if config::get(name).is_some() => line(more)?,
        "if-config" => String::new(),
        // A step keeps what the code around it has found, and the two must agree at every resume.
        "same" => {
            let found = act(more)?;
            let kept = steps::run(name, || Ok(found.clone()))?;
            if kept == found { "same".into() } else { format!("{kept}!={found}") }
        }
        _ => act(text)?,
    })
}

fn act(text: &str) -> Result<String> {
    let (verb, rest) = split(text);
    let (first, more) = split(rest);
    let is_early = || rest.parse().map_or(true, |until: u32| context::attempt() < until);
    match verb {
        "say" => return Ok(rest.into()),
        "attempt" => return Ok(context::attempt().to_string()),
        "big" => return Ok("x".repeat(rest.parse()?)),
        "random" => return getrandom::u64().map(|number| number.to_string()).map_err(Error::retry),
        "now" => return Ok(SystemTime::UNIX_EPOCH.elapsed()?.as_micros().to_string()),
        "get" => return Ok(state::get(rest)?.unwrap_or_default()),
        "read" => return Ok(fs::read_to_string(rest)?),
        "nest" => return line("run inner"),
        "GET" => match http::get(rest).send()? {
            reply if reply.is_success() => return Ok(reply.text()),
            reply if reply.status == 429 => return Err(Error::snooze(Duration::from_millis(10), "busy")),
            reply => return Err(Error::retry(format!("status {}", reply.status))),
        },
        "fail" if is_early() => return Err(Error::retry("as told")),
        "fail-unless" if config::get(rest).is_none() => return Err(Error::abandon("not yet")),
        "panic" => assert!(!is_early(), "as told"),
        "spin" => while is_early() {},
        "pause" => std::thread::sleep(millis(rest)?),
        "print" => println!("{rest}"),
        "add" => state::add(rest, 1),
        "increase" => {
            state::set(rest, (state::get::<String>(rest)?.map_or(Ok(0), |it| it.parse())? + 1).to_string())?
        }
        "child" => Child::new(first, more)?.enqueue(),
        "give" => Child::new(first, "read /in/it")?.file("it", more).enqueue(),
        "append" => fs::File::options().create(true).append(true).open(first)?.write_all(more.as_bytes())?,
        "write" => fs::write(first, more)?,
        "remove" => fs::remove_file(rest)?,
        "sql" => drop(sql::connect("db")?.execute(rest, &[])?),
        "mail" => mail::Mail::new("a@example.com", rest).to("b@example.com").text("").send("smtp")?,
        _ => {}
    }
    Ok(String::new())
}
