//! State, children, files, SQL and mail inside steps.

use std::collections::HashSet;

use jobcell_test_support::{Database, Engine, Smtp, wait_until};

use super::{ended, failure, id, result, start, steps};
use crate::site::{Site, assert_contains, objects};

#[test]
fn a_step_s_state_and_children_are_stored_with_it_and_conflicts_run_it_again() {
    let (site, _daemon) = start(&["--allow-children", "--max-attempts", "1"]);
    let id = site.enqueue("flow", "run a add n, child idle; try run b add n, child idle, fail; wait go");
    site.wait_for_state(&id, "waiting");
    assert_eq!((site.ok(&["state", "get", "n"]), site.count("idle", "ready")), ("1".into(), 1));

    site.flood("default", "flow", "repeat 3 run it increase shared", 20);
    site.wait_for_count("flow", "done", 20);
    assert_eq!(site.ok(&["state", "get", "shared"]), "60");
}

#[test]
fn what_steps_write_to_out_is_there_after_a_resume_and_what_a_failed_attempt_wrote_is_not() {
    let (site, _daemon) = start(&["--allow-files", "--allow-children", "--backoff", "20ms"]);
    let code = "run a append /out/log a, write /out/same 1, write /out/gone x; run b write /out/same 2, give flow /out/log; wait none 20; \
                run c append /out/log c, fail 2; run d remove /out/gone, read /in/given; wait none 20; append /out/log end";
    let id = site.enqueue_with("flow", code, &["--file", &site.write("given", "in")]);
    assert_eq!(site.wait_for_state(&id, "done")["result"], "timeout in timeout");
    site.ok(&["download", &id, "-o", "out"]);
    assert_eq!((site.read("out/log"), site.read("out/same")), (b"acend".into(), b"2".into()));
    assert!(!site.path().join("out/gone").exists());
    assert!(site.results("flow").contains(&"a".into()));

    site.ok(&["cancel", id_of_waiting(&site).as_str()]);
    site.ok(&["purge", "--type", "flow", "--state", "done"]);
    wait_until("every file to go", || {
        site.redis().release_files_of_done_jobs();
        objects(&site.path().join("data/files")).is_empty()
    });
    site.ok(&["check"]);
}

fn id_of_waiting(site: &Site) -> String {
    let id = site.enqueue("flow", "run a write /out/kept x; wait go");
    site.wait_for_state(&id, "waiting");
    id
}

#[test]
fn each_step_s_sql_commits_once_even_if_redis_never_hears_of_it() {
    for engine in [Engine::Postgres, Engine::MariaDb] {
        let (site, database) = (Site::new(), Database::start(engine));
        database.query("create table paid (id int)");
        site.set_connection("db", &database.url(), &[]).ok();
        site.deploy_with_steps(
            "flow",
            &[
                "--transactional",
                "db",
                "--allow-children",
                "--allow-files",
                "--max-attempts",
                "2",
                "--backoff",
                "1ms",
            ],
        );
        let _daemon = site.serve(&[]);
        // The second step commits, and then its child is refused.
        site.ok(&["tenant", "set", "default", "--max-queued", "1"]);
        let insert = |id: u32| format!("sql insert into paid values ({id})");
        let code = format!(
            "run a {}, fail 2; run b {}, child idle, write /out/b b, say 2; try run c {}, panic; read /out/b",
            insert(1),
            insert(2),
            insert(3)
        );
        let job = ended(&site, &code);
        assert_eq!((&job["state"], steps(&job)), (&"abandoned".into(), "a:done:2".into()), "{job}");

        site.ok(&["tenant", "set", "default", "--max-queued", "10"]);
        site.ok(&["retry", id(&job)]);
        let result = site.wait_for_state(id(&job), "done")["result"].as_str().unwrap().to_owned();
        assert!(result.starts_with("2 [the step `c` failed") && result.ends_with("] b"), "{result}");
        assert_eq!(
            (database.query("select id from paid order by id"), site.count("idle", "ready")),
            ("1\n2".into(), 1)
        );
    }
}

#[test]
fn each_step_s_mail_has_an_id_of_its_own_that_its_retry_repeats() {
    let (site, smtp) = (Site::new(), Smtp::start("none"));
    site.set_connection("smtp", &smtp.url(), &[]).ok();
    site.deploy_with_steps("flow", &["--allow-connection", "smtp", "--backoff", "1ms"]);
    let _daemon = site.serve(&[]);
    result(&site, "run a mail one, fail 2; run a mail two; run b mail three");
    let ids = Vec::from_iter(smtp.mails().iter().map(|mail| mail["headers"]["message-id"].to_string()));
    assert_eq!((ids.len(), HashSet::<_>::from_iter(&ids).len()), (4, 3), "{:?}", smtp.mails());
}

#[test]
fn only_finished_steps_and_the_handler_s_end_change_the_output() {
    let (site, _daemon) = start(&["--allow-files", "--backoff", "0ms"]);
    let refused = failure(&ended(&site, "write /out/f head; run rows append /out/f body"));
    assert_contains(&refused, &["changed /out before the step `rows`", "move that into `steps.run`"]);
    assert_eq!(result(&site, "run a append /out/f x, fail 3; append /out/f y; read /out/f"), "xy");
    let undone = "run a write /out/f x; try run b append /out/f y, fail-unless never or run c; read /out/f";
    assert!(result(&site, undone).ends_with("] x"));
}

#[test]
fn a_step_whose_writes_are_refused_fails_where_the_handler_can_catch_it() {
    let (site, _daemon) = start(&[]);
    site.ok(&["state", "set", "k", "text"]);
    assert_contains(
        &result(&site, "try run a add k or run undo say undone"),
        &["undone[the step `a` failed"],
    );
}
