use std::time::Duration;

use mcp_assay_sandbox::{Channel, Exit, Limit, Limits, WorldSpec};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::support::{SHELL, Talker, limits_hit, start};

async fn shell(limits: Limits) -> Talker {
    Talker::start(SHELL, &WorldSpec::default(), &limits).await
}

#[tokio::test]
async fn fuel_is_counted_and_refilled_for_each_call() {
    let mut shell = shell(Limits { fuel: 5_000_000, ..Limits::default() }).await;
    let mut total = 0;
    for _ in 0..20 {
        shell.ask("count 100000").await.unwrap();
        let fuel = shell.process.usage().unwrap().fuel;
        assert!((100_000..5_000_000).contains(&fuel), "{fuel}");
        total += fuel;
    }
    assert!(total > 5_000_000);

    assert_eq!(shell.ask("spin").await, None);
    assert_eq!(limits_hit(&shell.world), [Limit::Fuel]);
    assert_eq!(shell.process.usage().unwrap().fuel, 5_000_000);
    let why = "the fuel limit of 5000000 was used up";
    assert_eq!(shell.process.wait().await, Exit::Stopped(why.into()));
}

/// The test's runtime has one thread, so nothing here could run if the guest did not yield.
#[tokio::test]
async fn a_spinning_guest_can_be_stopped_or_dropped() {
    for is_dropped in [false, true] {
        let mut shell = shell(Limits { fuel: u64::MAX, ..Limits::default() }).await;
        shell.send("spin").await;
        let reply = tokio::time::timeout(Duration::from_millis(100), shell.stdout.next_line());
        assert!(reply.await.is_err());
        if is_dropped {
            drop(shell.process);
        } else {
            shell.process.stop(Duration::ZERO).await;
            assert_eq!(shell.process.wait().await, Exit::Stopped("killed".into()));
        }
        assert_eq!(shell.stdout.next_line().await.unwrap(), None);
    }
}

#[tokio::test]
async fn memory_is_measured_and_capped() {
    let mut shell = shell(Limits { memory_bytes: 16 << 20, ..Limits::default() }).await;
    assert_eq!(shell.ask("allocate 8000000").await.unwrap(), "ok ");
    assert!((8_000_000..16 << 20).contains(&shell.process.usage().unwrap().peak_memory));
    assert_eq!(limits_hit(&shell.world), []);
    assert_eq!(shell.ask("allocate 32000000").await.unwrap(), "error OutOfMemory");
    assert_eq!(limits_hit(&shell.world), [Limit::Memory]);
}

#[tokio::test]
async fn the_disk_is_capped_and_deleting_makes_room() {
    let mut shell = shell(Limits { disk_bytes: 4 << 20, ..Limits::default() }).await;
    for _ in 0..5 {
        assert_eq!(shell.ask("fill /tmp/file 1024").await.unwrap(), "ok ");
        shell.ask("remove /tmp/file").await.unwrap();
    }
    assert_eq!(limits_hit(&shell.world), []);
    assert_eq!(shell.ask("fill /tmp/file 8192").await.unwrap(), "error StorageFull");
    assert_eq!(limits_hit(&shell.world), [Limit::Disk]);
    assert!(shell.world.disk_usage() < 5 << 20);
}

#[tokio::test]
async fn a_guest_cannot_take_all_of_the_host_s_file_handles() {
    let mut shell = shell(Limits::default()).await;
    shell.ask("write /tmp/file text").await.unwrap();
    assert_eq!(shell.ask("hold /tmp/file 300").await.unwrap(), "error QuotaExceeded");
    assert_eq!(shell.ask("hold /tmp/file 100").await.unwrap(), "ok ");
}

#[tokio::test]
async fn a_trap_keeps_the_last_words_and_closed_input_ends_cleanly() {
    for (input, words, exit) in
        [("panic\n", "asked to panic", "wasm trap: wasm `unreachable`"), ("", "", "exit code 0")]
    {
        let (_world, mut started) = start(SHELL, &WorldSpec::default(), &Limits::default()).await;
        let Channel::Stdio { mut stdin, .. } = started.channel else { panic!() };
        stdin.write_all(input.as_bytes()).await.unwrap();
        drop(stdin);
        let ended = started.process.wait().await.to_string();
        assert!(ended.starts_with(exit), "{ended}");
        let mut stderr = String::new();
        started.stderr.read_to_string(&mut stderr).await.unwrap();
        assert!(stderr.contains(words), "{stderr}");
    }
}
