//! Each component runs as it is and merged, and both must give the expected number.

use wasmparser::{Parser, Payload};
use wasmtime::{
    Engine, Store, WasmBacktrace,
    component::{Component, Linker},
};

use super::merged;

/// `definitions` make the core instance `$last`, which exports `run`.
fn component(definitions: &str) -> Vec<u8> {
    let text = format!(
        r#"(component
            (import "length" (func $length (param "text" string) (result u32)))
            {definitions}
            (func (export "run") (result u32) (canon lift (core func $last "run"))))"#
    );
    wat::parse_str(text).unwrap()
}

fn run(bytes: &[u8]) -> wasmtime::Result<u32> {
    let engine = Engine::default();
    let (mut linker, mut store) = (Linker::new(&engine), Store::new(&engine, ()));
    linker.root().func_wrap("length", |_, (text,): (String,)| Ok((text.len() as u32,)))?;
    let instance = linker.instantiate(&mut store, &Component::new(&engine, bytes)?)?;
    Ok(instance.get_typed_func::<(), (u32,)>(&mut store, "run")?.call(&mut store, ())?.0)
}

#[track_caller]
fn assert_merges(definitions: &str, modules: usize, result: u32) {
    let original = component(definitions);
    let merged = merged(&original).unwrap();
    let found =
        Parser::new(0).parse_all(&merged).filter(|it| matches!(it, Ok(Payload::ModuleSection { .. })));
    assert_eq!((found.count(), run(&original).unwrap(), run(&merged).unwrap()), (modules, result, result));
}

const BASE: &str = r#"
    (core module $base
        (memory (export "memory") 1) (table (export "table") 4 funcref)
        (global (export "offset") i32 (i32.const 2)) (global (export "count") (mut i32) (i32.const 0))
        (tag (export "tag") (param i32))
        (data (i32.const 0) "\01\01\01\01") (data $passive "\09"))
    (core instance $base (instantiate $base))"#;

/// A module that imports all of `$base`.
fn library(name: &str, body: &str) -> String {
    format!(
        r#"(core module ${name}
            (import "" "memory" (memory 1)) (import "" "table" (table 4 funcref))
            (import "" "offset" (global $offset i32)) (import "" "count" (global $count (mut i32)))
            (import "" "tag" (tag $tag (param i32)))
            {body})
        (core instance ${name} (instantiate ${name} (with "" (instance $base))))"#
    )
}

#[test]
fn libraries_become_one_module() {
    let first = library(
        "first",
        r#"(type (func (param f64))) (elem (global.get $offset) $throws) (data (global.get $offset) "\05")
        (func $throws (throw $tag (i32.const 300)))"#,
    );
    let last = library(
        "last",
        r#"(global $own (mut i32) (i32.const 0)) (data $seven "\07") (elem $own func $add)
        (func $add (global.set $own (i32.const 4000)))
        (func (export "run") (result i32)
            (memory.init $seven (i32.const 3) (i32.const 0) (i32.const 1))
            (table.init $own (i32.const 0) (i32.const 0) (i32.const 1))
            (call_indirect (i32.const 0))
            (block (result i32) (try_table (catch $tag 0) (call_indirect (i32.const 2))) unreachable)
            (i32.add (global.get $own))
            (i32.add (i32.mul (i32.load8_u (i32.const 2)) (i32.const 10)))
            (i32.add (i32.load8_u (i32.const 3))))"#,
    );
    assert_merges(&[BASE, &first, &last].concat(), 1, 4357);
}

#[test]
fn a_start_function_sees_what_came_before_it_and_nothing_after() {
    let reads = "(func $start (global.set $count (i32.load8_u (i32.const 0)))) (start $start)";
    let last = r#"(data (i32.const 0) "\05")
        (func (export "run") (result i32) (i32.add (global.get $count) (i32.load8_u (i32.const 0))))"#;
    assert_merges(&[BASE, &library("first", reads), &library("last", last)].concat(), 2, 6);
}

/// Puts a call to the host, which needs the memory, into the table.
const CALLS_HOST: &str = r#"
    (core func $length (canon lower (func $length) (memory (core memory $base "memory"))))
    (core module $fix
        (import "" "table" (table 4 funcref)) (import "host" "length" (func $length (param i32 i32) (result i32)))
        (elem (i32.const 0) $length $length))
    (core instance (instantiate $fix (with "" (instance $base)) (with "host" (instance (export "length" (func $length))))))"#;

#[test]
fn segments_fill_a_table_in_their_order_though_the_first_must_wait_for_the_memory() {
    let last = r#"(elem (i32.const 1) $own) (func $own (param i32 i32) (result i32) (i32.const 20))
        (func $call (param i32) (result i32) (call_indirect (param i32 i32) (result i32) (i32.const 0) (i32.const 3) (local.get 0)))
        (func (export "run") (result i32) (i32.add (call $call (i32.const 0)) (call $call (i32.const 1))))"#;
    assert_merges(&[BASE, CALLS_HOST, &library("last", last)].concat(), 2, 23);
}

#[test]
fn a_backtrace_has_the_original_names_and_numbers() {
    let last = r#"(func $named unreachable) (func (export "run") (result i32) (call $named) (i32.const 0))"#;
    let merged =
        merged(&component(&[BASE, &library("first", "(func) (func)"), &library("last", last)].concat()));
    let error = run(&merged.unwrap()).unwrap_err();
    let frames = error.downcast_ref::<WasmBacktrace>().unwrap().frames();
    assert_eq!(Vec::from_iter(frames.iter().filter_map(|it| it.func_name())), ["named", "function 1"]);
}

#[test]
fn what_is_unusual_or_not_valid_is_left_alone() {
    let last = library("last", r#"(func (export "run") (result i32) (i32.const 0))"#);
    assert!(merged(&component(&[BASE, &last].concat())).is_some());
    for more in [
        "(core instance (instantiate $base))",
        r#"(export "module" (core module $base))"#,
        "(component (alias outer 1 $base (core module)))",
        "(component (core module))",
        r#"(core module $free (func (export "free") (param i32))) (core instance $free (instantiate $free))
           (type (resource (rep i32) (dtor (core func $free "free"))))"#,
        r#"(core module $wrong (import "" "memory" (func))) (core instance (instantiate $wrong (with "" (instance $base))))"#,
        // Merged, these would be another module's.
        &library("stray", "(func (call 1))"),
        &library("stray", "(func (data.drop 0))"),
    ] {
        assert!(merged(&component(&[BASE, more, &last].concat())).is_none(), "{more}");
    }
}
