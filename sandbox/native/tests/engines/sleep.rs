//! Sleep is skipped, and the program's clocks say that it took place.

use std::time::Duration;

use mcp_assay_sandbox::{Engine, Limits, World, WorldSpec};

use crate::support::{Guest, NODE, PYTHON, SHELL};

crate::for_each_engine!(every_way_of_sleeping_is_skipped, work_and_long_sleep_are_waited_for);

const SLEEP: Duration = Duration::from_secs(20);

async fn skipping(engine: &dyn Engine, argv: &[&str]) -> Guest {
    let world = World::build(&WorldSpec::default()).unwrap();
    world.set_skips_sleep(true);
    let mut guest = Guest::in_world(engine, argv, world, Limits::default()).await;
    guest.ask("1").await;
    guest
}

/// The answer, and the time that was skipped for it, of `most`.
async fn ask(guest: &mut Guest, line: &str, most: Duration) -> (String, Duration) {
    let (process, before) = (guest.process.clone(), guest.process.time_skipped());
    let skip = async {
        loop {
            tokio::time::sleep(Duration::from_millis(20)).await;
            process.skip_sleep(before + most).await;
        }
    };
    tokio::select! {
        (answer, _) = guest.ask(line) => (answer, process.time_skipped() - before),
        never = skip => never,
    }
}

pub async fn every_way_of_sleeping_is_skipped(engine: &dyn Engine) {
    let python = |sleep: &str| {
        format!(
            "(t := __import__('time'), a := t.time(), b := t.monotonic(), r := {sleep}) \
             and (r, min(t.time() - a, t.monotonic() - b) >= 20)"
        )
    };
    let node = "(async (a = Date.now()) => (await timers.promises.setTimeout(20010), Date.now() - a >= 20000))()";
    let in_python = [
        ("t.sleep(20)", "None"),
        ("__import__('asyncio').run(__import__('asyncio').sleep(20))", "None"),
        ("__import__('threading').Event().wait(20)", "False"),
        ("__import__('select').select([0], [], [], 20)", "([], [], [])"),
        ("__import__('select').poll().poll(20000)", "[]"),
    ];
    let in_python = in_python.map(|(sleep, value)| (python(sleep), format!("({value}, True)")));
    for (argv, lines) in [
        (PYTHON, &in_python[..]),
        (NODE, &[(node.into(), "true".into())]),
        (SHELL, &[("sleep 20 && echo woke".into(), "woke".into())]),
    ] {
        let mut guest = skipping(engine, argv).await;
        for (line, expected) in lines {
            let (answer, skipped) = ask(&mut guest, line, 2 * SLEEP).await;
            assert_eq!(answer, *expected, "{line}");
            assert!(skipped > Duration::ZERO && skipped < SLEEP * 11 / 10, "{line}: {skipped:?}");
        }
    }
}

pub async fn work_and_long_sleep_are_waited_for(engine: &dyn Engine) {
    let mut guest = skipping(engine, PYTHON).await;
    let work = "(e := __import__('threading').Event(), \
                __import__('threading').Thread(target=lambda: (sum(range(30_000_000)), e.set())).start()) \
                and e.wait(600)";
    assert_eq!(ask(&mut guest, work, 60 * SLEEP).await, ("True".into(), Duration::ZERO));
    let most = Duration::from_millis(100);
    let (answer, skipped) = ask(&mut guest, "__import__('time').sleep(3)", most).await;
    assert!(answer == "None" && skipped <= most, "{answer} {skipped:?}");
}
