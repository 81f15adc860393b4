//! A program that takes too much is stopped, and the log says why.

use mcp_assay_sandbox::{Engine, Exit, Limits, WorldSpec};

use crate::support::{Guest, PYTHON, brief};

crate::for_each_engine!(memory_is_bounded, disk_is_bounded, processes_are_bounded);

fn small() -> Limits {
    Limits { memory_bytes: 200 << 20, disk_bytes: 8 << 20, processes: 20, ..Limits::default() }
}

async fn assert_stopped(engine: &dyn Engine, greed: &str, limit: &str) {
    let mut guest = Guest::start(engine, PYTHON, WorldSpec::default(), small()).await;
    // The limits are measured, so a program can be over one for a moment.
    let (answer, mut events) = guest.ask(&format!("({greed}), __import__('time').sleep(90)")).await;
    assert_eq!(answer, "", "{greed}");
    let exit = guest.process.wait().await;
    assert!(matches!(exit, Exit::Stopped(_)), "{greed}: {exit}");
    events.extend(guest.world.events().drain());
    assert!(events.iter().any(|event| brief(event) == format!("!Limit {limit}")), "{events:?}");
}

pub async fn memory_is_bounded(engine: &dyn Engine) {
    assert_stopped(engine, "b'x' * (600 << 20)", "Memory").await;
    let unmapped = "[os.write(os.memfd_create('x'), b'x' * (8 << 20)) for _ in range(70)]";
    assert_stopped(engine, unmapped, "Memory").await;
}

async fn disk_is_bounded(engine: &dyn Engine) {
    let named = "[open(f'/tmp/{n}', 'wb').write(b'x' * (1 << 20)) for n in range(20)]";
    assert_stopped(engine, named, "Disk").await;
    let deleted = "[(f := os.open('/tmp/x', 65), os.remove('/tmp/x'), os.write(f, b'x' * (1 << 20))) for _ in range(20)]";
    assert_stopped(engine, deleted, "Disk").await;
}

pub async fn processes_are_bounded(engine: &dyn Engine) {
    let mut guest = Guest::start(engine, PYTHON, WorldSpec::default(), small()).await;
    guest.expect("sum(subprocess.call('true') for _ in range(40))", "0", &[]).await;
    let crowd = "[subprocess.Popen(['sleep', '90']) for _ in range(40)]";
    guest.expect(crowd, "BlockingIOError", &["!Limit Processes"]).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs bubblewrap and Python"]
async fn a_million_file_events_are_cut_short_and_hide_nothing_else() {
    let engine = crate::support::engine(mcp_assay_native::Choice::Bubblewrap).await;
    let mut guest = Guest::plain(&*engine, PYTHON).await;
    let flood = "sum(os.access(f'/srv/{n}', 0) for n in range(1000000)), subprocess.call('true')";
    let events = guest.expect(flood, "(0, 0)", &["Exec true", "!Limit Events"]).await;
    assert!(events.len() < 25_000, "{}", events.len());
    guest.expect("os.access('/srv/after', 0)", "False", &["!Stat /srv/after"]).await;
}
