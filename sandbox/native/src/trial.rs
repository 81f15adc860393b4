//! Finds out whether an engine works by using it.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use mcp_assay_sandbox::{Access, Channel, Effect, Engine, Exit, Limits, Program, World, WorldSpec};
use tokio::io::AsyncReadExt;

const PATIENCE: Duration = Duration::from_secs(120);
const WITNESS: &str = "/tmp/trial";

/// Runs a shell under a confining `engine`, and checks that it is heard and that its write is seen.
pub async fn try_out(engine: &dyn Engine) -> Result<()> {
    let world = World::build(&WorldSpec {
        image: engine.describe().image.is_some(),
        ..WorldSpec::default()
    })?;
    let script = format!("echo >{WITNESS} && echo heard");
    let program = Program { argv: vec!["/bin/sh".into(), "-c".into(), script] };
    let mut started = engine.start(&program, &world, &Limits::default()).await?;
    let exit = tokio::time::timeout(PATIENCE, started.process.wait()).await;
    let exit = exit.ok().context("a shell in the sandbox did not finish")?;

    let (mut output, mut errors) = (String::new(), String::new());
    if let Channel::Stdio { stdout, .. } = &mut started.channel {
        stdout.read_to_string(&mut output).await?;
    }
    started.stderr.read_to_string(&mut errors).await?;
    ensure!(
        exit == Exit::Code(0) && output == "heard\n",
        "a shell in the sandbox ended with {exit}: {}",
        errors.trim()
    );
    started.process.settle().await;
    let is_witness = |effect: &Effect| matches!(effect, Effect::File { access: Access::Write, path, .. } if path == WITNESS);
    ensure!(
        world.events().drain().iter().any(|event| is_witness(&event.effect)),
        "a shell ran in the sandbox, but its write to a file was not observed"
    );
    Ok(())
}
