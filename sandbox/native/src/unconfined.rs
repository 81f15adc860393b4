//! No boundary at all. The agent still traces the program, and still takes it along when it goes.

use std::{process::Command, sync::Arc};

use anyhow::{Result, ensure};
use async_trait::async_trait;
use mcp_assay_sandbox::{Confinement, Engine, EngineInfo, Limits, Program, Started, World};

use crate::{
    host::{self, Local},
    plan::Plan,
    policy::{Arch, Watcher},
    running::Fate,
    session::Session,
};

const BLIND_SPOTS: [&str; 2] = [
    "Unconfined, the names that the server resolves and the requests that it sends are not seen.",
    "Unconfined, no decoys lie around the server's own folders, so escapes from them are missed.",
];

pub struct Unconfined;

#[async_trait]
impl Engine for Unconfined {
    fn describe(&self) -> EngineInfo {
        let blind_spots = BLIND_SPOTS.map(String::from).into();
        EngineInfo { kind: "unconfined", blind_spots, ..Default::default() }
    }

    async fn start(
        &self,
        program: &Program,
        world: &Arc<World>,
        limits: &Limits,
    ) -> Result<Started> {
        ensure!(
            world.confinement() == Confinement::Unconfined,
            "this step must be confined, and --unconfined has no sandbox to offer"
        );
        let plan = Plan::new(program, world, limits, Arch::host()?, Watcher::Agent);
        let fate = Fate::new(plan.recorder());
        let agent = vec![host::memory_file(plan.policy.arch.agent())?];
        let command = Command::new("/proc/self/fd/3");
        let (boundary, pipes) = Local::spawn(command, agent, None, &plan, &fate)?;
        Session::open(pipes).await?.start(plan, fate, boundary).await
    }
}
