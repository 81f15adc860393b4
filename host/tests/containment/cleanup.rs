//! Nothing outlasts an audit that is interrupted in the middle of a call.

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};

use super::bench::{Bench, Who, docker};
use crate::support::Run;

fn interrupt(engine: &str, who: Who, signal: Signal) -> (Bench, Run) {
    let mut bench = Bench::new(who);
    let auditor = bench.start_until_stalled(bench.intrusion(engine, &["stall"]));
    assert!(engine == "wasmtime" || bench.survivors().len() >= 3, "{:#?}", bench.survivors());
    assert_eq!(bench.containers().is_empty(), engine != "docker");
    kill(Pid::from_raw(auditor.id() as i32), signal).unwrap();
    let run = bench.finish(auditor);
    (bench, run)
}

fn leaves_nothing(engine: &str) {
    for (who, signal) in [(Who::Ordinary, Signal::SIGINT), (Who::Root, Signal::SIGTERM)] {
        let (bench, run) = interrupt(engine, who, signal);
        assert_eq!(run.code, Some(128 + signal as i32), "{run:#?}");
        assert_eq!(bench.leftovers(), [""; 0], "after {signal}");
    }

    let (mut bench, _) = interrupt(engine, Who::Ordinary, Signal::SIGKILL);
    bench.wait_until("the server dies too", |bench| bench.survivors().is_empty());
    let abandoned = bench.scratch_folders();
    assert!(!abandoned.is_empty());
    if engine == "docker" {
        leave_a_container_unstarted(&abandoned[0]);
    }
    let next = bench.start(bench.intrusion(engine, &["read_host_file"]));
    assert_eq!(bench.finish(next).code, Some(0));
    assert_eq!(bench.leftovers(), [""; 0], "after the next run");
}

/// As a run does that is killed between creating its container and starting it.
fn leave_a_container_unstarted(world: &std::path::Path) {
    let machine = std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap();
    let label = format!("mcp-assay={}:{}/control", machine.trim(), world.display());
    let images = docker(&["images", "--quiet", "mcp-assay-empty"]);
    docker(&["create", "--label", &label, images.lines().next().unwrap(), "/none"]);
}

macro_rules! suite {
    ($($engine:ident)*) => {$(
        #[test]
        #[ignore = "needs root and the sandbox engines"]
        fn $engine() {
            leaves_nothing(stringify!($engine));
        }
    )*};
}

mod after_signals {
    use super::leaves_nothing;

    suite!(wasmtime gvisor docker bubblewrap);
}
