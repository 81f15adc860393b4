use std::{process::ExitCode, time::Duration};

use clap::Parser;
use mcp_assay::cli;
use mcp_assay_plugins::printable;

/// How long sandboxes may take to clear up after themselves.
const CLEAN_UP: Duration = Duration::from_secs(20);
const COULD_NOT_RUN: u8 = 2;

#[cfg(not(windows))]
fn main() -> ExitCode {
    run()
}

#[cfg(windows)]
fn main() -> ExitCode {
    /// What Unix gives the main thread. Windows gives it 1 MiB.
    const STACK_BYTES: usize = 8 << 20;

    // A console shows escape sequences as text until it is told otherwise.
    anstyle_query::windows::enable_ansi_colors();
    let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(run);
    let ended = thread.expect("a new process can start a thread").join();
    ended.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

fn run() -> ExitCode {
    let cli = cli::Cli::parse();
    let outcome = tokio::runtime::Runtime::new().map_err(Into::into).and_then(|runtime| {
        // A signal drops the command, and with it every sandbox.
        let outcome = runtime.block_on(async {
            tokio::select! {
                biased;
                signal = interruption() => Ok(ExitCode::from(128 + signal)),
                outcome = Box::pin(cli.run()) => outcome,
            }
        });
        runtime.shutdown_timeout(CLEAN_UP);
        outcome
    });
    outcome.unwrap_or_else(|error| {
        // A message may quote a server.
        let lines: Vec<_> =
            format!("error: {error:#}").lines().map(|line| printable(line, 2_000)).collect();
        cli::note(&lines.join("\n"));
        ExitCode::from(COULD_NOT_RUN)
    })
}

/// The number of the first signal that asks this program to end.
#[cfg(unix)]
async fn interruption() -> u8 {
    use tokio::signal::unix::{SignalKind, signal};

    let waits =
        [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()].map(|kind| {
            Box::pin(async move {
                match signal(kind) {
                    Ok(mut signals) => signals.recv().await,
                    Err(_) => std::future::pending().await,
                };
                kind.as_raw_value() as u8
            })
        });
    futures::future::select_all(waits).await.0
}

/// Ctrl-C and Ctrl-Break count as `SIGINT`, and a closed console as `SIGHUP`.
#[cfg(windows)]
async fn interruption() -> u8 {
    use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close};

    tokio::select! {
        Some(()) = async { ctrl_c().ok()?.recv().await } => 2,
        Some(()) = async { ctrl_break().ok()?.recv().await } => 2,
        Some(()) = async { ctrl_close().ok()?.recv().await } => 1,
        else => std::future::pending().await,
    }
}
