use mcp_assay_sandbox::{Exit, Limits, WorldSpec};
use mcp_assay_wasi::{DEMO, Form};

use crate::support::{SHELL, TOOLBOX, WEB, load, start};

fn wat(text: &str) -> Vec<u8> {
    wat::parse_str(text).unwrap()
}

/// A component that exports one empty interface.
fn exporting(name: &str) -> Vec<u8> {
    wat(&format!(r#"(component (instance $i) (export "{name}" (instance $i)))"#))
}

#[test]
fn the_form_is_detected() {
    for (wasm, form) in [
        (DEMO, Form::Command),
        (SHELL, Form::Preview1),
        (WEB, Form::Http),
        (TOOLBOX, Form::Exports),
    ] {
        assert_eq!(load(wasm).unwrap().form(), form);
    }
}

#[test]
fn a_file_that_is_no_server_gets_its_cause_and_a_remedy() {
    let threaded = r#"(module (import "env" "memory" (memory 1)) (func (export "_start")))"#;
    let by_reference =
        r#"(module (import "env" "f" (func (param externref))) (func (export "_start")))"#;
    for (bytes, expected) in [
        (b"".into(), "the file is empty"),
        (b"#!/bin/sh".into(), "command after `--`"),
        (b"(module)".into(), "wasm-tools parse"),
        (b"<!DOCTYPE html>".into(), "download the raw file"),
        (b"version https://git-lfs.example".into(), "git lfs pull"),
        (b"\0asm".into(), "damaged or cut short"),
        (DEMO[..DEMO.len() / 2].into(), "damaged or cut short"),
        (SHELL[..SHELL.len() / 2].into(), "damaged or cut short"),
        (wat(r#"(module (func (export "add")))"#), "no `_start`"),
        (wat(threaded), "imports `env.memory`, which is not a function"),
        (wat(by_reference), "imports `env.f`, which takes or gives more than numbers"),
        (wat("(component)"), "not a server: it exports nothing"),
        (exporting("example:other/thing"), "it exports `example:other/thing`. Give a server"),
        (exporting("wasi:cli/run@0.2.0"), "not those of a wasi:cli component"),
        (exporting("wasi:http/handler@0.3.0"), "not those of a wasi:http component"),
        (exporting("wasi:http/handler@0.3.0-rc-2025-09-16"), "unsupported version of WASI"),
        (wat(r#"(module (import "extism:host/env" "reset" (func)))"#), "not one for hyper-mcp"),
        (exporting("mcp-assay:plugin/judge@0.1.0"), "`--plugin`"),
    ] {
        let error = format!("{:#}", load(&bytes).err().expect(expected));
        assert!(error.contains(expected), "no `{expected}` in: {error}");
    }
}

#[tokio::test]
async fn a_module_s_unknown_imports_are_named_and_trap_only_if_called() {
    let called = "the program called `wasi_snapshot_preview1.sock_open`, an import that the \
                  sandbox does not provide";
    for (body, exit) in [("", Exit::Code(0)), ("(call $open)", Exit::Lost(called.into()))] {
        let module = wat(&format!(
            r#"(module
                (import "env" "helper" (func (param i32) (result i64)))
                (import "wasi_snapshot_preview1" "sock_open" (func $open))
                (memory (export "memory") 1)
                (func (export "_start") {body}))"#
        ));
        let unknown = ["env.helper", "wasi_snapshot_preview1.sock_open"];
        assert_eq!(load(&module).unwrap().unknown_imports(), unknown);
        let (_world, started) = start(&module, &WorldSpec::default(), &Limits::default()).await;
        assert_eq!(started.process.wait().await, exit);
    }
}

/// Like Go, it takes all of its memory for its own.
#[tokio::test]
async fn a_module_may_use_all_of_its_memory() {
    let module = wat(r#"(module
        (import "wasi_snapshot_preview1" "args_sizes_get" (func $sizes (param i32 i32) (result i32)))
        (import "wasi_snapshot_preview1" "random_get" (func $random (param i32 i32) (result i32)))
        (memory (export "memory") 5)
        (func (export "_start")
            (drop (call $sizes (i32.const 0) (i32.const 4)))
            (memory.fill (i32.const 0) (i32.const 0) (i32.shl (memory.size) (i32.const 16)))
            (drop (call $sizes (i32.const 0) (i32.const 4)))
            (if (i32.eqz (i32.load (i32.const 0))) (then unreachable))
            (drop (call $random (i32.const 0) (i32.const 300000)))
            (if (i64.eqz (i64.load (i32.const 299992))) (then unreachable))
            (if (i32.load (i32.const 300000)) (then unreachable))))"#);
    let (_world, started) = start(&module, &WorldSpec::default(), &Limits::default()).await;
    assert_eq!(started.process.wait().await, Exit::Code(0));
}

#[test]
fn an_unknown_interface_may_use_wasi_s_resources() {
    let component = wat(r#"(component
        (import "wasi:io/error@0.2.3" (instance $io (export "error" (type (sub resource)))))
        (alias export $io "error" (type $error))
        (import "example:db/client" (instance
            (export "error" (type $used (eq $error)))
            (export "fail" (func (result (own $used))))))
        (core module $m (func (export "f")))
        (core instance $i (instantiate $m))
        (func (export "tool") (canon lift (core func $i "f"))))"#);
    assert_eq!(load(&component).unwrap().unknown_imports(), ["example:db/client"]);
}
