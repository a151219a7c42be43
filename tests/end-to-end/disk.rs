//! A guest stays within its folders, and within `--disk`.

use crate::site::{Site, assert_contains, below, files_guest};

fn run(site: &Site, guest: &str, orders: &str, disk: &str) -> Result<String, String> {
    let ran = site.run(&["run", guest, orders, "--disk", disk, "--file", "note", "--assets", "assets"]);
    assert!(below(&site.path().join("data/scratch"), 1).is_empty(), "{orders}");
    if ran.status == Some(0) { Ok(ran.ok()) } else { Err(ran.refused()) }
}

fn site() -> Site {
    let site = Site::on(None);
    std::fs::create_dir(site.path().join("assets")).unwrap();
    site.write("assets/template", "Dear");
    site.write("note", "hello");
    site
}

#[test]
fn a_component_cannot_pass_the_cap() {
    let site = site();
    for (orders, disk, message) in [
        ("fill /out/a 600; fill /tmp/b 600", "1MiB", "over its 1.0 MiB"),
        ("sparse /out/a 1000000000", "1MiB", "over its 1.0 MiB"),
        ("hoard 100 100", "1MiB", "over its 1.0 MiB"),
        ("many /tmp 1000000", "1MiB", "over its 1.0 MiB"),
        ("many /tmp 1000000", "100GiB", "over 10000 files and folders"),
        ("nest 5000", "1GiB", "over 64 deep"),
        ("nest 1000000", "1GiB", "over 64 deep"),
        ("many /tmp 10; listings", "1GiB", "listing over 65 folders"),
    ] {
        assert_contains(&run(&site, &files_guest(), orders, disk).unwrap_err(), &["(limit)", message]);
    }
    for orders in [
        "fill /out/a 1020",
        "churn 100 900",
        "fill /tmp/a 900; fill /tmp/a 900; rename /tmp/a /out/a",
        "nest 60",
    ] {
        assert_eq!(run(&site, &files_guest(), orders, "1MiB"), Ok(String::new()), "{orders}");
    }
}

#[test]
fn a_component_changes_nothing_outside_out_and_tmp() {
    let site = site();
    let orders = [
        "write /in/note x",
        "write /in/new x",
        "remove /in/note",
        "rename /in/note /out/note",
        "link /in/note /out/note",
        "write /assets/template x",
        "symlink /etc/passwd /out/passwd",
        "symlink ../in /out/in",
        "read /out/../../../../../../../../etc/passwd",
        "write /tmp/../../escaped x",
        "list /tmp/..",
        "list /..",
        "write /new x",
        "folder /new",
        "rename /in /out/in",
    ];
    let tried = orders.map(|order| format!("try {order};")).concat() + "read /in/note; list /";
    assert_eq!(
        run(&site, &files_guest(), &tried, "1MiB"),
        Ok("refused\n".repeat(orders.len()) + "hello\nin out tmp")
    );
}

/// A module that runs `body` again and again, with a new name at address 0 each time. `$open` makes that file in `/tmp`.
fn module(site: &Site, rounds: u32, body: &str) -> String {
    let wat = format!(
        r#"(module
          (import "wasi_snapshot_preview1" "path_open" (func $path_open (param i32 i32 i32 i32 i32 i64 i64 i32 i32) (result i32)))
          (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
          (import "wasi_snapshot_preview1" "fd_pwrite" (func $pwrite (param i32 i32 i32 i64 i32) (result i32)))
          (import "wasi_snapshot_preview1" "fd_filestat_set_size" (func $resize (param i32 i64) (result i32)))
          (import "wasi_snapshot_preview1" "fd_close" (func $close (param i32) (result i32)))
          (import "wasi_snapshot_preview1" "path_unlink_file" (func $unlink (param i32 i32 i32) (result i32)))
          (import "wasi_snapshot_preview1" "path_create_directory" (func $mkdir (param i32 i32 i32) (result i32)))
          (import "wasi_snapshot_preview1" "path_symlink" (func $symlink (param i32 i32 i32 i32 i32) (result i32)))
          (import "wasi_snapshot_preview1" "path_link" (func $link (param i32 i32 i32 i32 i32 i32 i32) (result i32)))
          (memory (export "memory") 2)
          (data (i32.const 8) "\00\00\00\00\00\00\01\00other")
          (global $round (mut i32) (i32.const 0))
          (func $ok (param i32) (if (local.get 0) (then unreachable)))
          (func $open (result i32)
            (call $ok (call $path_open (i32.const 3) (i32.const 0) (i32.const 0) (i32.const 4) (i32.const 1) (i64.const 64) (i64.const 0) (i32.const 0) (i32.const 32)))
            (i32.load (i32.const 32)))
          (func $fill (param i32) (result i32)
            (call $ok (call $write (local.get 0) (i32.const 8) (i32.const 1) (i32.const 32))) (local.get 0))
          (func $delete (call $ok (call $unlink (i32.const 3) (i32.const 0) (i32.const 4))))
          (func (export "_start")
            (loop $again
              (i32.store (i32.const 0) (i32.or (i32.const 0x60606060) (i32.and (i32.const 0x0f0f0f0f)
                (i32.or (global.get $round) (i32.shl (global.get $round) (i32.const 12))))))
              {body}
              (global.set $round (i32.add (global.get $round) (i32.const 1)))
              (br_if $again (i32.lt_u (global.get $round) (i32.const {rounds}))))))"#
    );
    site.write("module.wasm", wat::parse_str(wat).unwrap())
}

#[test]
fn a_module_cannot_pass_the_cap_or_make_links() {
    let site = site();
    for body in [
        "(drop (call $close (call $fill (call $open))))",
        "(drop (call $fill (call $open))) (call $delete)",
        "(drop (call $close (call $open)))",
        "(drop (call $mkdir (i32.const 3) (i32.const 0) (i32.const 4)))",
        "(drop (call $resize (call $open) (i64.const 1000000000000))) unreachable",
        "(drop (call $pwrite (call $open) (i32.const 8) (i32.const 1) (i64.const 1000000000000) (i32.const 32))) unreachable",
    ] {
        // It ends in a trap, so only the checks on the way can have stopped it.
        let guest =
            module(&site, 1000, &format!("{body} (call $ok (i32.eq (global.get $round) (i32.const 200)))"));
        assert_contains(&run(&site, &guest, "", "256KiB").unwrap_err(), &["(limit)", "over its 256.0 KiB"]);
    }
    let churn = module(&site, 200, "(drop (call $close (call $fill (call $open)))) (call $delete)");
    assert_eq!(run(&site, &churn, "", "256KiB"), Ok(String::new()));
    let links = "(drop (call $open))
        (call $ok (i32.eqz (call $symlink (i32.const 0) (i32.const 4) (i32.const 3) (i32.const 16) (i32.const 5))))
        (call $ok (i32.eqz (call $link (i32.const 3) (i32.const 0) (i32.const 0) (i32.const 4) (i32.const 3) (i32.const 16) (i32.const 5))))";
    assert_eq!(run(&site, &module(&site, 1, links), "", "256KiB"), Ok(String::new()));
}

#[test]
fn a_module_with_folders_sleeps_no_longer_than_its_timeout() {
    let site = site();
    let sleep = |nanoseconds: u64| {
        let wat = format!(
            r#"(module
              (import "wasi_snapshot_preview1" "poll_oneoff" (func $poll (param i32 i32 i32 i32) (result i32)))
              (memory (export "memory") 1)
              (data (i32.const 0) "\07")
              (data (i32.const 16) "\01")
              (func (export "_start")
                (i64.store (i32.const 24) (i64.const {nanoseconds}))
                (drop (call $poll (i32.const 0) (i32.const 64) (i32.const 1) (i32.const 128)))
                (if (i32.ne (i32.add (i32.load (i32.const 64)) (i32.load (i32.const 128))) (i32.const 8)) (then unreachable))))"#
        );
        site.run(&["run", &site.write("sleep.wasm", wat::parse_str(wat).unwrap()), "--timeout", "2s"])
    };
    sleep(1_000_000).ok();
    assert_contains(&sleep(u64::MAX).refused(), &["(timeout)"]);
}

#[test]
fn the_tenant_s_ceiling_holds_at_a_deploy_and_after_it() {
    let site = Site::new();
    site.ok(&["tenant", "create", "acme"]);
    let deploy =
        ["deploy", &files_guest(), "--type", "work", "--tenant", "acme", "--allow-files", "--disk", "5GiB"];
    assert_contains(&site.refused(&deploy), &["max_disk_bytes"]);
    site.deploy_with_files("work", &["--tenant", "acme", "--max-attempts", "1"]);
    site.ok(&["tenant", "set", "acme", "--max-disk", "1MiB"]);
    let _daemon = site.serve(&[]);
    let refusal = site.refused(&["enqueue", "work", "fill /tmp/a 2000", "--wait", "--tenant", "acme"]);
    assert_contains(&refusal, &["over its 1.0 MiB"]);
}
