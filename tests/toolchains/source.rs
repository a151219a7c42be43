//! Handlers that are one file of source.

use jobcell_test_support::HttpMock;
use serde_json::{Value, json};

use crate::{
    project::{BUILD_DEADLINE, Project, http_server},
    site::{BINARY, Site, assert_contains},
};

const JS: &str =
    "import { handler, text } from 'jobcell';\nexport default handler(text, (name) => `Hello, ${name}!`);\n";

const TS: &str = "import { type Reader, handler, text } from 'jobcell';\nenum Word {\n  Hello,\n}\ninterface Unused {\n  a: 1;\n}\n\
    export default handler(text as Reader<string>, (name: string): string => `${Word[0]}, ${name}!`);\n";

const PYTHON: &str =
    "import jobcell\n\n@jobcell.handler\ndef hello(name: str) -> str:\n    return f'Hello, {name}!'\n";

/// A site whose operator has installed the runtimes.
fn site() -> Site {
    let project = Project::empty(Site::new());
    for language in ["js", "python"] {
        project.run(&["runtime", "install", language]).ok();
    }
    project.site
}

fn deploy(site: &Site, file: &str, source: &str, flags: &[&str]) -> String {
    site.ok(&[&["deploy", &site.write(file, source), "--type", "hello"], flags].concat())
}

fn greet(site: &Site) -> String {
    site.ok(&["enqueue", "hello", "Zoë", "--wait"])
}

/// The report of `run`, for a handler whose function has this body. In JavaScript that begins on line 3.
fn attempt(project: &Project, file: &str, body: &str, flags: &[&str]) -> Value {
    let source = match file.ends_with(".py") {
        true => format!("import jobcell\n@jobcell.handler\ndef run():\n{body}\n"),
        false => format!(
            "import {{ handler }} from 'jobcell';\nexport default handler(async () => {{\n{body}\n}});\n"
        ),
    };
    project.attempt(&project.site.write(file, source), flags)
}

#[track_caller]
fn assert_fails(report: &Value, cause: &str, parts: &[&str]) {
    assert_eq!(report["failures"][0]["cause"], cause, "{report}");
    assert_contains(report["failures"][0]["message"].as_str().unwrap(), parts);
}

#[test]
fn source_deploys_and_runs_on_a_machine_with_no_toolchain() {
    let site = site();
    let bare = |arguments: &[&str]| {
        let mut command = site.command(BINARY, arguments);
        site.spawn(command.env("PATH", "").env("XDG_CACHE_HOME", site.path().join("empty")))
    };
    let daemon = bare(&["serve"]);
    let token = site.ok(&["token", "create", "--scope", "deploy"]);
    for (file, source) in [("hello.js", JS), ("hello.ts", TS), ("hello.py", PYTHON)] {
        site.write(file, source);
        assert_contains(
            &bare(&["deploy", file, "--type", "hello"]).finish().ok(),
            &["deployed hello (source "],
        );
        assert_eq!(greet(&site), "Hello, Zoë!");
        assert_eq!(bare(&["run", file, "Ada"]).finish().ok(), "Hello, Ada!");

        // As Windows saves it.
        let file = &file.to_uppercase();
        site.write(file, format!("\u{feff}{}", source.replace("!", "?").replace('\n', "\r\n")));
        let (url, bearer) = (
            format!("{}/v1/handlers/hello?source={file}", daemon.url()),
            format!("Authorization: Bearer {}", token.trim()),
        );
        site.spawn(&mut site.command("curl", &["--fail-with-body", "-sS", "-H", &bearer, "-T", file, &url]))
            .finish()
            .ok();
        assert_eq!(greet(&site), "Hello, Zoë?");
    }
    site.ok(&["rollback", "hello"]);
    assert_eq!(greet(&site), "Hello, Zoë!");
    site.ok(&["check"]);
}

#[test]
fn bad_source_is_refused_with_its_cause_and_the_old_version_keeps_serving() {
    let site = site();
    deploy(&site, "good.js", JS, &[]);
    let _daemon = site.serve(&[]);
    let utf16 = Vec::from_iter("\u{feff}import jobcell".encode_utf16().flat_map(u16::to_le_bytes));
    let refusals: [(&str, Vec<u8>, &[&str]); 16] = [
        ("a.js", format!("{JS}let a = ;").into(), &["SyntaxError", "a.js:3"]),
        ("a.ts", format!("{TS}let a: = 1;").into(), &["SyntaxError", "a.ts:9"]),
        ("a.py", format!("{PYTHON}def (").into(), &["SyntaxError", "a.py:6"]),
        ("a.py", format!("{PYTHON}  pass").into(), &["IndentationError", "a.py:6"]),
        ("a.js", format!("import 'zod';{JS}").into(), &["imports \"zod\"", "use a project"]),
        ("a.js", format!("const fs = require('fs');{JS}").into(), &["CommonJS", "use a project"]),
        (
            "a.py",
            format!("{PYTHON}    import requests").into(),
            &["a.py:6 imports \"requests\"", "use a project"],
        ),
        ("a.py", format!("import ctypes\n{PYTHON}").into(), &["native code", "a.py:1"]),
        ("a.js", format!("{JS}null.a;").into(), &["TypeError", "a.js:3"]),
        ("a.py", format!("{PYTHON}1 / 0").into(), &["ZeroDivisionError", "a.py:6"]),
        ("a.js", "export default () => 1".into(), &["export default handler("]),
        ("a.py", Vec::new(), &["@jobcell.handler"]),
        ("a.py", utf16, &["line 1 of a.py is not UTF-8"]),
        ("a.js", b"//\n// caf\xe9".into(), &["line 2 of a.js is not UTF-8"]),
        ("a.js", vec![b' '; (1 << 20) + 1], &["over the limit of 1.0 MiB"]),
        (
            "a.js",
            "for (const all = []; ; ) all.push(new Uint8Array(1e7));".into(),
            &["does not load within", "256.0 MiB"],
        ),
    ];
    for (file, source, parts) in refusals {
        assert_contains(&site.refused(&["deploy", &site.write(file, source), "--type", "hello"]), parts);
    }
    assert_eq!(greet(&site), "Hello, Zoë!");
}

#[test]
fn only_the_operator_installs_a_runtime_and_a_new_one_changes_no_version() {
    let project = Project::empty(Site::new());
    let site = &project.site;
    let refusal = site.refused(&["deploy", &site.write("hello.js", JS), "--type", "hello"]);
    assert_contains(&refusal, &["jobcell runtime install js"]);
    let built = project.run(&["runtime", "build", "js"]).ok();
    let install = |file: &str, flags: &[&str]| {
        site.start(&[&["runtime", "install", "js", "--from", file], flags].concat())
            .finish_within(BUILD_DEADLINE)
    };
    assert_contains(&install(&crate::site::puppet(), &[]).refused(), &["no runtime for js"]);
    assert_contains(
        &site.refused(&["runtime", "install", "python", "--from", built.trim()]),
        &["no runtime for python"],
    );
    install(built.trim(), &[]).ok();

    site.ok(&["tenant", "create", "acme"]);
    let (daemon, token) =
        (site.serve(&[]), site.ok(&["token", "create", "--scope", "admin", "--tenant", "acme"]));
    let as_tenant = ["--url", &daemon.url(), "--token", token.trim()];
    assert_contains(&install(built.trim(), &as_tenant).refused(), &["is for the tenant `acme` only"]);
    deploy(site, "hello.js", JS, &as_tenant);
    assert!(site.total("acme", "component_bytes") <= 4096, "the runtime is not the tenant's");

    let runtime_of_handler =
        || site.json(&["handler", "show", "hello", "--tenant", "acme"])["runtime"].clone();
    let first = runtime_of_handler();
    install(
        &site.write("new.wasm", [&std::fs::read(built.trim()).unwrap()[..], b"\0\x02\x01a"].concat()),
        &[],
    )
    .ok();
    let listed = site.json_lines(&["runtime", "list"]);
    assert_eq!(
        (&listed[0]["digest"], &listed[0]["current"], runtime_of_handler()),
        (&first, &json!(false), first.clone())
    );
    drop(daemon);
    let _without_a_cache = site.serve(&["--data", "other"]);
    assert_eq!(site.ok(&["enqueue", "hello", "Ada", "--wait", "--tenant", "acme"]), "Hello, Ada!");
    deploy(site, "hello.js", JS, &["--tenant", "acme"]);
    assert_eq!(runtime_of_handler(), listed[1]["digest"]);
}

#[test]
fn python_s_warm_up_leaves_no_handler_behind() {
    let site = site();
    let _daemon = site.serve(&[]);
    let refusal = site.refused(&["deploy", &site.write("none.py", "import jobcell\n"), "--type", "hello"]);
    assert_contains(&refusal, &["mark one function", "0 are"]);
    let source = "import jobcell, linecache, sys\n@jobcell.handler\ndef run():\n    \
        return ['sample.py' in linecache.cache, hasattr(sys.modules['handler'], 'Sample')]";
    deploy(&site, "a.py", source, &[]);
    assert_eq!(site.ok(&["enqueue", "hello", "--wait"]), "[false,false]");
}

#[test]
fn handlers_share_a_runtime_and_nothing_else() {
    let site = site();
    let _daemon = site.serve(&[]);
    let js = "import { config, handler } from 'jobcell';\nconst colour = config.get('colour').toUpperCase();\n\
        export default handler(() => [colour, (Object.prototype.seen = ({}.seen ?? 0) + 1), Math.random(), crypto.randomUUID()]);";
    let python = "import json, os, random, uuid, jobcell\ncolour = jobcell.config.get('colour').upper()\ndice = random.Random()\n\
        @jobcell.handler\ndef run():\n    json.seen = getattr(json, 'seen', 0) + 1\n    return [colour, json.seen, dice.random(), uuid.uuid4()]";
    for (file, source) in [("a.js", js), ("a.py", python)] {
        for (flags, second_count) in [(&[][..], 1), (&["--reuse"], 2)] {
            deploy(&site, file, source, flags);
            site.ok(&["config", "set", "colour", "red", "--type", "hello"]);
            let [one, other] = [(); 2]
                .map(|()| serde_json::from_str::<Value>(&site.ok(&["enqueue", "hello", "--wait"])).unwrap());
            assert_eq!((&one[0], &one[1], &other[1]), (&json!("RED"), &json!(1), &json!(second_count)));
            assert!(one[2] != other[2] && one[3] != other[3], "{one} {other}");
        }
    }
}

#[test]
fn a_failure_in_javascript_says_what_and_where() {
    let project = Project::empty(Site::on(None));
    let closed = ["--allow-http", "http://127.0.0.1:1"];
    let failures: [(&str, &[&str]); 11] = [
        ("interface A {\n  a: 1;\n}\nthrow new RangeError('no' as string);", &["RangeError: no (at a.ts:6)"]),
        (
            "await 1;\nawait fetch('http://127.0.0.1:1/a');",
            &["GET http://127.0.0.1:1/a: connection refused (at a.ts:4)"],
        ),
        ("const a: any = {};\nthrow (a.a = a);", &["Thrown: [object Object]"]),
        ("throw { code: 1n, toString: null };", &["cannot be shown"]),
        ("throw Symbol('why');", &["Thrown: Symbol(why)"]),
        ("throw undefined;", &["Thrown: undefined"]),
        ("throw new Proxy(new Error(), { get() { throw 1; } });", &["cannot be shown"]),
        ("Promise.reject(new Error('lost'));", &["Error: lost (at a.ts:3)"]),
        ("await new Promise(() => setTimeout(() => JSON.parse('{')));", &["SyntaxError", "a.ts:3"]),
        ("await new Promise(() => {});", &["nothing is left to settle"]),
        ("(1).toLocaleString('sw');\n", &["no data for the locale sw", "a.ts:3"]),
    ];
    for (body, parts) in failures {
        assert_fails(&attempt(&project, "a.ts", body, &closed), "exception", parts);
    }
    assert_fails(
        &attempt(&project, "a.js", "'a'.localeCompare('b', 'sv');", &[]),
        "exception",
        &["no sort order for sv"],
    );
    for endless in
        ["for (;;);", "/(a+)+b/.test('a'.repeat(99));", "await new Promise((end) => setTimeout(end, 1e9));"]
    {
        assert_fails(&attempt(&project, "a.js", endless, &["--timeout", "100ms"]), "timeout", &[]);
    }
    assert_fails(&attempt(&project, "a.js", "new Uint8Array(2e8);", &[]), "memory", &["--memory"]);
    assert_fails(&attempt(&project, "a.js", "return new Uint8Array(9e6);", &[]), "limit", &["`result`"]);
}

#[test]
fn a_failure_in_python_says_what_and_where() {
    let project = Project::empty(Site::on(None));
    let (_server, url) = http_server(&project.site);
    let flags = ["--timeout", "500ms", "--allow-http", &url];
    let waits = format!(
        "    import urllib.request\n    for path in ('echo', 'never'):\n        urllib.request.urlopen('{url}/' + path)\n        print()"
    );
    for (body, line) in [
        ("    print()\n    while True: pass", 5),
        ("    import re\n    re.match('(a+)+b', 'a' * 99)", 5),
        ("    import time\n    for seconds in (0, 99):\n        time.sleep(seconds)\n        print()", 6),
        (&waits, 6),
    ] {
        let report = attempt(&project, "a.py", body, &flags);
        assert_fails(&report, "timeout", &[&format!("(last seen at a.py:{line})")]);
        assert_eq!(report["failures"][0]["backtrace"], "");
    }
    let mail = attempt(&project, "a.py", "    import smtplib\n    smtplib.SMTP('a.test')", &[]);
    assert_fails(&mail, "exception", &["can only make HTTP requests", "a.py:5"]);
}

#[test]
fn annotations_mean_what_typing_says() {
    let project = Project::empty(Site::on(None));
    let file = jobcell_test_support::repository().join("tests/guests/sdk-puppets/annotations.py");
    assert_eq!(project.run(&["run", file.to_str().unwrap()]).ok(), "[]");
}

#[test]
fn a_python_handler_s_parameter_is_read_however_it_is_declared() {
    let project = Project::empty(Site::on(None));
    let start = "import functools, jobcell\nfrom decimal import Decimal\nfrom typing import Annotated\n\
        def passing(inner):\n    return functools.wraps(inner)(lambda *all: inner(*all))\n@jobcell.handler\n";
    let run = |declaration: &str| {
        let file = project
            .site
            .write("a.py", format!("{start}{declaration}\n    local = 0\n    return repr(job)\n"));
        project.run(&["run", &file, "\u{feff}[1.5]"])
    };
    for declaration in [
        "def run(job: list[Decimal]) -> None:",
        "def run(job: list['Decimal'], /):",
        "def run(job: 'list[Decimal]' = []):",
        "def run(job: list[Decimal] | None):",
        "def run(job: Annotated[list[Decimal], 'note']):",
        "@passing\ndef run(job: list[Decimal]):",
    ] {
        assert_eq!(run(declaration).ok(), "[Decimal('1.5')]", "{declaration}");
    }
    assert_eq!(run("def run(job):").ok(), "[1.5]");
    for declaration in ["def run(job, more):", "def run(job, *, more=1):", "def run(job, **more):"] {
        assert_contains(&run(declaration).refused(), &["takes one parameter"]);
    }
    assert_contains(&run("def run(job: Annotated):").stderr, &["cannot be read from JSON"]);
    assert_contains(&run("async def run(job):").refused(), &["cannot be async"]);
}

#[test]
fn a_python_job_s_objects_lie_on_few_pages() {
    let body = "    kept = [bytes(size) for size in range(16, 216) for _ in range(5)]\n\
        \x20   return len({id(it) // 4096 for it in kept})";
    let report = attempt(&Project::empty(Site::on(None)), "a.py", body, &[]);
    // They fill 36.
    assert!(report["result"].as_str().unwrap().parse::<u32>().unwrap() < 100, "{report}");
}

#[test]
fn python_counts_no_references_to_its_library_and_still_frees_the_author_s_objects() {
    let source = r#"import gc, json, sys, weakref, jobcell

class Own:
    pass

loaded = Own()

@jobcell.handler
def run():
    global loaded
    library = [json, json.loads, json.loads.__code__.co_consts, jobcell.handler]
    json.cycle = Own()
    json.cycle.itself = json.cycle
    own = [weakref.ref(loaded), weakref.ref(json.cycle)]
    gc.collect()
    kept = [it() is not None for it in own]
    del loaded, json.cycle
    gc.collect()
    return [all(map(sys._is_immortal, library)), kept, [it() for it in own]]
"#;
    let project = Project::new(Site::on(None), "python");
    project.edit("src/handler.py", |_| source.into());
    for file in ["src/handler.py", project.run(&["build"]).ok().trim_end()] {
        assert_eq!(project.run(&["run", file]).ok(), "[true,[true,true],[null,null]]", "{file}");
    }
}

#[test]
fn a_failed_job_replays_elsewhere_and_a_fix_can_get_further() {
    let (site, server) =
        (site(), HttpMock::start(|request, _| ("200 OK", request.head.split(' ').nth(1).unwrap().into())));
    let source = |end: &str| {
        let get = format!("const get = async (path) => (await fetch('{}' + path)).text();", server.url());
        format!(
            "import {{ handler }} from 'jobcell';\n{get}\nexport default handler(async () => {{ const first = await get('/first'); {end} }});"
        )
    };
    let flags = ["--record", "--max-attempts", "1", "--allow-http", &server.url()];
    deploy(&site, "bug.js", &source("throw new Error(first + Math.random());"), &flags);
    let _daemon = site.serve(&[]);
    let id = site.enqueue("hello", "");
    let failure = site.wait_for_state(&id, "abandoned")["failures"][0]["message"].clone();
    site.ok(&["export", &id, "-o", "bug.job"]);
    assert_contains(
        &site.refused(&["replay", "bug.job"]),
        &[failure.as_str().unwrap(), "ends as the case says"],
    );

    let fix = [
        "replay",
        "bug.job",
        "--with",
        &site.write("fix.js", source("return first + await get('/second');")),
    ];
    assert_contains(&site.refused(&fix), &["/second, which was not recorded", "--live"]);
    assert_eq!(server.requests().len(), 1);
    assert_eq!(site.ok(&[&fix[..], &["--live"]].concat()), "/first/second");
    assert_eq!(server.requests().len(), 2);
}
