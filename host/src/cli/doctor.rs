//! `doctor`: runs a program in each sandbox.

use std::{
    process::ExitCode,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use mcp_assay_native::Choice;
use mcp_assay_plugins::printable;
use mcp_assay_sandbox::{Engine, EngineInfo, Exit, Program, World, WorldSpec};
use mcp_assay_wasi::{DEMO, WasiEngine};

use super::output::print;

const PATIENCE: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub struct Args {
    /// Exit with 2 unless this sandbox works: gvisor, docker, bubblewrap, or auto for any of them
    #[arg(long, value_name = "NAME")]
    sandbox: Option<Choice>,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    mcp_assay_sandbox::sweep_stale();
    let runs_wasm = examine("wasmtime", try_wasmtime()).await?;
    let mut working = Vec::new();
    for choice in Choice::CONFINING {
        let is_wanted = args.sandbox.is_none_or(|wanted| [Choice::Auto, choice].contains(&wanted));
        if is_wanted && examine(&choice.to_string(), try_native(choice)).await? {
            working.push(choice);
        }
    }
    match (working.first(), args.sandbox) {
        (Some(first), None | Some(Choice::Auto)) => {
            print(format!("\nNative servers will run under {first}.\n"))?;
        }
        (None, None) => {
            ensure!(runs_wasm, "no sandbox works on this machine; the remedies are above");
            print("\nOnly Wasm servers can be audited, until one of the others works.\n")?;
        }
        (found, Some(wanted)) => {
            ensure!(found.is_some(), "--sandbox {wanted} will not work; the remedy is above");
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// Prints how the trial went, and returns whether it passed.
async fn examine(name: &str, trial: impl Future<Output = Result<EngineInfo>>) -> Result<bool> {
    let start = Instant::now();
    let outcome = trial.await;
    let (verdict, lines) = match &outcome {
        Ok(EngineInfo { version, image, blind_spots, .. }) => {
            let version = version.as_deref().unwrap_or("unknown");
            let image = image.as_ref().map(|image| format!(" with {image}")).unwrap_or_default();
            let seconds = start.elapsed().as_secs_f64();
            let summary = format!("version {version}, tried{image} in {seconds:.2} s");
            ("works", [std::slice::from_ref(&summary), blind_spots].concat())
        }
        Err(error) => ("fails", format!("{error:#}").split("; ").map(String::from).collect()),
    };
    let lines: Vec<_> = lines.iter().map(|line| printable(line, 2_000)).collect();
    print(format!("{name:<12}{verdict}  {}\n", lines.join(&format!("\n{:19}", ""))))?;
    Ok(outcome.is_ok())
}

async fn try_native(choice: Choice) -> Result<EngineInfo> {
    let engine = mcp_assay_native::select(choice, None).await?;
    mcp_assay_native::try_out(&*engine).await?;
    Ok(engine.describe())
}

async fn try_wasmtime() -> Result<EngineInfo> {
    let load = || WasiEngine::load(DEMO, mcp_assay_files::cache_dir().as_deref());
    let engine = tokio::task::spawn_blocking(load).await??;
    let world = World::build(&WorldSpec::default())?;
    let program = Program { argv: vec!["demo".into()] };
    let started = engine.start(&program, &world, &mcp_assay_wasi::demo_limits()).await?;
    // The server ends when its input does.
    drop(started.channel);
    let exit = tokio::time::timeout(PATIENCE, started.process.wait()).await;
    let exit = exit.ok().context("the demo server did not end")?;
    ensure!(exit == Exit::Code(0), "the demo server ended with {exit}");
    Ok(engine.describe())
}
