//! Version 0.1.0 of the contract: its bindings, and the conversions to and from the host's types.

mod from_guest;
mod imports;
mod to_guest;

use std::sync::LazyLock;

use bindings::exports::mcp_assay::plugin::{assess, generate, render, scan};
use mcp_assay_types::{Claim, Item, Verdict};
use serde_json::Value;
use wasmtime::{
    Result, Store,
    component::{Component, HasSelf, InstancePre, Linker, Resource},
};

use crate::{Batch, Role, Stage, limits::Stop, state::State};

mod bindings {
    wasmtime::component::bindgen!({
        path: "wit/0.1.0",
        inline: "
            package mcp-assay:host;
            world any {
                include mcp-assay:plugin/generator@0.1.0;
                include mcp-assay:plugin/judge@0.1.0;
                include mcp-assay:plugin/scanner@0.1.0;
                include mcp-assay:plugin/reporter@0.1.0;
            }",
        world: "mcp-assay:host/any",
        imports: { default: async | trappable },
        exports: { default: async },
    });
}

/// A compiled component whose imports and exports fit the contract.
pub struct Linked {
    pre: InstancePre<State>,
    generate: Option<generate::GuestIndices>,
    assess: Option<assess::GuestIndices>,
    scan: Option<scan::GuestIndices>,
    render: Option<render::GuestIndices>,
}

/// The exports of one instance.
pub struct Exports {
    generate: Option<generate::Guest>,
    assess: Option<assess::Guest>,
    scan: Option<scan::Guest>,
    render: Option<render::Guest>,
}

fn linker() -> Linker<State> {
    static LINKER: LazyLock<Linker<State>> = LazyLock::new(|| {
        let mut linker = Linker::new(mcp_assay_compile::engine());
        bindings::Any::add_to_linker::<_, HasSelf<_>>(&mut linker, |state| state)
            .and_then(|()| wasmtime_wasi::p2::add_to_linker_async(&mut linker))
            .expect("each interface is added once");
        linker
    });
    LINKER.clone()
}

impl Linked {
    pub fn new(component: &Component, roles: &[Role]) -> Result<Self> {
        let mut linker = linker();
        crate::wasi::refuse_http(&mut linker, component)?;
        let pre = linker.instantiate_pre(component)?;
        let has = |role| roles.contains(&role);
        Ok(Self {
            generate: has(Role::Generator)
                .then(|| generate::GuestIndices::new(&pre))
                .transpose()?,
            assess: has(Role::Judge).then(|| assess::GuestIndices::new(&pre)).transpose()?,
            scan: has(Role::Scanner).then(|| scan::GuestIndices::new(&pre)).transpose()?,
            render: has(Role::Reporter).then(|| render::GuestIndices::new(&pre)).transpose()?,
            pre,
        })
    }

    pub async fn instantiate(&self, store: &mut Store<State>) -> Result<Exports> {
        let instance = self.pre.instantiate_async(&mut *store).await?;
        Ok(Exports {
            generate: self
                .generate
                .as_ref()
                .map(|it| it.load(&mut *store, &instance))
                .transpose()?,
            assess: self.assess.as_ref().map(|it| it.load(&mut *store, &instance)).transpose()?,
            scan: self.scan.as_ref().map(|it| it.load(&mut *store, &instance)).transpose()?,
            render: self.render.as_ref().map(|it| it.load(&mut *store, &instance)).transpose()?,
        })
    }
}

fn playing<T>(export: Option<&T>, role: Role) -> Result<&T, Stop> {
    export.ok_or_else(|| Stop::Other(format!("it is no {role}")))
}

impl Exports {
    pub async fn generate(
        &self,
        store: &mut Store<State>,
        stage: Stage,
        focus: Option<&Item>,
    ) -> Result<Result<(), String>> {
        let stage = match stage {
            Stage::Explore => generate::Stage::Explore,
            Stage::Probe => generate::Stage::Probe,
            Stage::Finish => generate::Stage::Finish,
        };
        let focus = focus.map(to_guest::item);
        // A call has one target, which the state holds, so the handle needs no table.
        let target = Resource::new_borrow(0);
        playing(self.generate.as_ref(), Role::Generator)?
            .call_run(store, target, stage, focus.as_ref())
            .await
    }

    pub async fn judge(
        &self,
        store: &mut Store<State>,
        batch: &mut Batch,
    ) -> Result<Result<Vec<Verdict>, String>> {
        let batch = assess::Batch {
            focus: batch.focus.as_ref().map(to_guest::item),
            exchanges: batch.exchanges.by_ref().map(|it| to_guest::exchange(&it)).collect(),
            cases: batch.cases.iter().map(|(id, case)| (*id, to_guest::case(case))).collect(),
        };
        let judge = playing(self.assess.as_ref(), Role::Judge)?;
        let answer = judge.call_run(&mut *store, &batch).await?;
        convert_all(answer, |verdict| from_guest::verdict(store.data(), verdict))
    }

    pub async fn scan(&self, store: &mut Store<State>) -> Result<Result<Vec<Claim>, String>> {
        let answer = playing(self.scan.as_ref(), Role::Scanner)?.call_run(&mut *store).await?;
        convert_all(answer, |finding| from_guest::claim(store.data(), finding))
    }

    pub async fn render(
        &self,
        store: &mut Store<State>,
        format: &str,
        report: String,
        options: &Value,
    ) -> Result<Result<Vec<u8>, String>> {
        let reporter = playing(self.render.as_ref(), Role::Reporter)?;
        reporter.call_run(store, format, &report, &options.to_string()).await
    }
}

fn convert_all<A, B>(
    answer: Result<Vec<A>, String>,
    convert: impl Fn(A) -> Result<B, Stop>,
) -> Result<Result<Vec<B>, String>> {
    Ok(match answer {
        Ok(all) => Ok(all.into_iter().map(convert).collect::<Result<_, _>>()?),
        Err(message) => Err(message),
    })
}
