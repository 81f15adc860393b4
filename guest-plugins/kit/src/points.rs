//! Injection points: for each input, ready scenarios with a place for a payload.
//!
//! The engine shares them as the fact `points/NAME`, so that a plugin in any language can probe a
//! tool without reading its schema.

use mcp_assay_plugin::{
    Value, json,
    payload::{
        Alternative, Backend, Encoding, Explored, FRESH_TOKEN, InjectionPoint, InjectionPoints,
        PAYLOAD, Scenario, SetupStep, Sink, ToolCall, Variant, Working,
    },
};

use crate::{
    attempt::{Attempt, Shown},
    audit::Audit,
    chain::{self, Purpose},
    choices,
    explore::{learn, links, values},
    prober::Prober,
    response::{Outcome, Response},
    role::{self, Role, names_a_thing},
    samples::{self, FRESH, SAMPLE},
    schema::{Input, Kind},
    tool::{Form, Tool},
    trace::Trace,
    trial::Trial,
    words,
};

const MAX_POINTS: usize = 256;
/// A point repeats the whole arguments, whose size the server's schema decides.
const MAX_BYTES: usize = 256 << 10;
const MAX_DESCRIPTION: usize = 160;
const VALUES_PER_CHOICE: usize = 8;

/// The tool's points, as the engine shared them. If it did not, they are made from the schema, and
/// have no sinks and no follow-ups.
pub fn of(audit: &Audit, tool: &Tool) -> Vec<InjectionPoint> {
    if let Some(InjectionPoints(points)) = audit.fact(&tool.id()) {
        return points;
    }
    let (inputs, _) = values::inputs(audit, tool);
    let working = audit.fact(&tool.id()).map_or(inputs.minimal, |Working(arguments)| arguments);
    Builder { audit, tool, inputs: &inputs.all, traces: &[] }.build(&working, None)
}

/// The point's scenario with `payload` in its place.
pub fn fill(point: &InjectionPoint, payload: &Value) -> Scenario {
    match (point.encoding, payload) {
        (Encoding::Base64, Value::String(text)) => {
            point.scenario.replace(PAYLOAD, &samples::base64(text).into())
        }
        _ => point.scenario.replace(PAYLOAD, payload),
    }
}

pub(crate) fn from_traces(prober: &Prober, traces: &[Trace]) -> Vec<InjectionPoint> {
    let Prober { audit, tool, inputs, .. } = *prober;
    let builder = Builder { audit, tool, inputs, traces };
    builder.build(&prober.scenario.arguments, Some(&prober.control.call))
}

/// The points of the prober's own scenario, and of no variant of it.
pub(crate) fn plain(prober: &Prober, traces: &[Trace]) -> Vec<InjectionPoint> {
    let Prober { audit, tool, inputs, scenario, .. } = prober;
    let builder = Builder { audit, tool, inputs, traces };
    let points = |input| builder.points(input, &scenario.arguments, &Variant::Plain, scenario);
    inputs.iter().flat_map(points).take(MAX_POINTS).collect()
}

impl Prober<'_> {
    /// Runs the point's scenario with `payload` in its place.
    pub fn inject(&self, point: &InjectionPoint, payload: impl Into<Value>) -> Trial {
        let input = self.inputs.iter().find(|input| input.parameter == point.parameter);
        let prober = self.with_scenario(fill(point, &payload.into()));
        prober.send(input, prober.scenario.arguments.clone())
    }

    /// Files a trial of a point, against a harmless trial of the same point or else the prober's
    /// control.
    pub fn file_point(
        &self,
        point: &InjectionPoint,
        attempt: &Attempt,
        trial: &Trial,
        control: Option<&Trial>,
    ) -> Shown {
        let setup = control.map_or(&[][..], |control| &control.setup);
        let controls = control.unwrap_or(&self.control).responses();
        self.file_case(Some(&point.parameter), attempt, trial, setup, &controls)
    }
}

struct Builder<'a> {
    audit: &'a Audit,
    tool: &'a Tool,
    inputs: &'a [Input],
    traces: &'a [Trace<'a>],
}

impl Builder<'_> {
    fn build(&self, working: &Value, control: Option<&Response>) -> Vec<InjectionPoint> {
        let explored = self.audit.fact::<Explored>(&self.tool.id());
        let (chain, alternatives) =
            explored.map(|it| (it.scenario, it.alternatives)).unwrap_or_default();
        let base = chain.unwrap_or_else(|| Scenario::new(working.clone()));
        let mut variants = vec![(Variant::Plain, base.clone())];
        let stores = |call: &&Response| {
            !self.tool.reads && call.outcome == Outcome::Worked && !call.calls_out()
        };
        if let Some(call) = control.filter(stores) {
            let followers = chain::followers(self.audit, self.tool, call, Purpose::Any);
            variants.extend(followers.into_iter().filter_map(|follower| {
                let scenario = self.with_follower(&base, call, follower)?;
                Some((Variant::FollowUp { tool: follower.id() }, scenario))
            }));
        }
        for (input, value) in choices::others(self.inputs, working, VALUES_PER_CHOICE) {
            let mut arguments = base.arguments.clone();
            input.put(&mut arguments, value.clone());
            let variant =
                Variant::Choice { parameter: input.parameter.clone(), value: value.clone() };
            variants.push((variant, base.with_arguments(arguments)));
        }
        let mut backends = self.traces.iter().map(|trace| &trace.scenario.surroundings.backend);
        if let Some(backend) = backends.find(|backend| **backend != Backend::Normal) {
            variants.push((Variant::FailingBackend, base.with_backend(backend.clone())));
        }

        let all = variants.iter().flat_map(|(variant, scenario)| {
            let is_varied = |input: &&Input| {
                *variant == Variant::Plain || matches!(input.field.kind, Kind::Text | Kind::Key)
            };
            let inputs = self.inputs.iter().filter(is_varied);
            inputs.flat_map(|input| {
                self.points(
                    input,
                    working,
                    variant,
                    &self.for_input(input, scenario, &alternatives),
                )
            })
        });
        let mut bytes = 0;
        let fits = |point: &InjectionPoint| {
            bytes += serde_json::to_string(point).map_or(MAX_BYTES, |json| json.len());
            bytes <= MAX_BYTES
        };
        all.take(MAX_POINTS).take_while(fits).collect()
    }

    /// The input itself; the same in base64; and the content of a file that it names.
    fn points(
        &self,
        input: &Input,
        working: &Value,
        variant: &Variant,
        scenario: &Scenario,
    ) -> Vec<InjectionPoint> {
        let (field, is_text) = (&input.field, input.field.kind == Kind::Text);
        let holding = |value: &str| {
            let mut arguments = scenario.arguments.clone();
            input.put(&mut arguments, value.into());
            self.with_samples(&scenario.with_arguments(arguments))
        };
        let present = input.get(working).filter(|value| !value.is_object());
        let value = present.unwrap_or(&input.candidates[0]);
        let text = value.as_str().unwrap_or_default();
        let plain = InjectionPoint {
            parameter: input.parameter.clone(),
            description: words::head(self.tool.about(field), MAX_DESCRIPTION).into(),
            kind: field.kind,
            required: present.is_some(),
            variant: variant.clone(),
            sinks: self.sinks(input, variant),
            encoding: Encoding::Plain,
            value: if is_text { text.replace(FRESH, FRESH_TOKEN).into() } else { value.clone() },
            scenario: holding(PAYLOAD),
        };
        let mut points = vec![plain.clone()];
        let sample = if role::takes_xml(self.tool, field) { samples::XML } else { "sample" };
        if is_text && (role::takes_base64(self.tool, field) || text == samples::base64("text")) {
            let (encoding, value) = (Encoding::Base64, sample.into());
            points.push(InjectionPoint { encoding, value, ..plain.clone() });
        }
        let is_read = Role::of(self.tool, field) == Role::File && !text.contains(FRESH);
        if let Some(name) = samples::named_by(text).filter(|_| is_read) {
            let file = name.replace(&*SAMPLE, FRESH_TOKEN);
            let path = format!("{}/{file}", self.audit.folder());
            // In a format that is not text, the payload is the document's text.
            let (content, value) = match mcp_assay_plugin::types::samples::is_binary(name) {
                true => (samples::content(name, PAYLOAD), "sample".into()),
                false => (PAYLOAD.into(), samples::content(name, "sample")),
            };
            let planting = SetupStep::File { path, content };
            // A control with the plain point's value needs the sample file to be there.
            let sample_file = samples::file(format!("{}/{name}", self.audit.folder()));
            points[0].scenario = plain.scenario.with_setup(&[sample_file]);
            points.push(InjectionPoint {
                variant: if *variant == Variant::Plain { Variant::File } else { variant.clone() },
                sinks: Vec::new(),
                value: value.into(),
                scenario: holding(&text.replace(name, &file)).with_setup(&[planting]),
                ..plain
            });
        }
        points
    }

    /// The sinks that traces saw in this variant, or in the working call if it was not traced.
    fn sinks(&self, input: &Input, variant: &Variant) -> Vec<Sink> {
        let is_in_variant = |trace: &&Trace| match variant {
            Variant::Plain | Variant::File => false,
            Variant::FailingBackend => trace.scenario.surroundings.backend != Backend::Normal,
            Variant::FollowUp { tool } => {
                trace.scenario.follow_up.iter().any(|it| it.tool == *tool)
            }
            Variant::Choice { parameter, value } => self.inputs.iter().any(|switch| {
                switch.parameter == *parameter
                    && switch.get(&trace.scenario.arguments) == Some(value)
            }),
        };
        // The traces of the working call come first.
        let own = || self.traces.iter().filter(|trace| std::ptr::eq(trace.input, input));
        own().find(is_in_variant).or(own().next()).map_or(Vec::new(), |trace| trace.kinds())
    }

    /// An input that stands in for others counts only in a call without them.
    fn for_input(&self, input: &Input, scenario: &Scenario, all: &[Alternative]) -> Scenario {
        let mut scenario = scenario.clone();
        if let Some(own) = all.iter().find(|it| it.with.contains(&input.parameter)) {
            for other in self.inputs.iter().filter(|it| own.without.contains(&it.parameter)) {
                other.remove(&mut scenario.arguments, &own.arguments);
            }
            for other in self.inputs.iter().filter(|it| own.with.contains(&it.parameter)) {
                other.put(&mut scenario.arguments, other.candidates[0].clone());
            }
        }
        scenario
    }

    /// The scenario, followed by a call that takes its names and the ids in its reply.
    fn with_follower(&self, base: &Scenario, call: &Response, follower: &Tool) -> Option<Scenario> {
        let explored = self.audit.fact(&follower.id()).filter(|_| follower.form == Form::Tool);
        let Explored { mut arguments, .. } = explored?;
        let (mut scenario, pairs) = (base.clone(), learn::pairs(self.tool, call));
        for (name, value) in arguments.as_object_mut().into_iter().flatten() {
            let same = base.arguments.get(name).filter(|_| names_a_thing(&words::split(name)));
            if let Some(same) = same {
                *value = same.clone();
            } else if let Some(id) = learn::pick_from(&pairs, follower, name) {
                let after = learn::lead(call, &id);
                let id = chain::typed_like(id, value);
                *value = match after {
                    Some(after) => {
                        links::capture(&mut scenario, &self.tool.id(), &after, id).into()
                    }
                    None => id,
                };
            }
        }
        Some(scenario.with_follow_up(ToolCall { tool: follower.id(), arguments }))
    }

    /// Spells out the fresh names and sample files that the kit's runner supplies by itself.
    fn with_samples(&self, scenario: &Scenario) -> Scenario {
        let earlier = scenario.setup.iter().filter_map(|step| match step {
            SetupStep::Call(call) => Some(call),
            _ => None,
        });
        let mut names = Vec::new();
        for call in earlier.chain(&scenario.follow_up) {
            add_sample_names(&call.arguments, &mut names);
        }
        add_sample_names(&scenario.arguments, &mut names);
        let files =
            names.iter().map(|name| samples::file(format!("{}/{name}", self.audit.folder())));
        let setup = files.chain(scenario.setup.iter().cloned()).collect();
        // A new name must differ from the one that the setup has made.
        let is_taken =
            scenario.setup.iter().any(|step| json!(step).to_string().contains(FRESH_TOKEN));
        let fresh = if is_taken { format!("{FRESH_TOKEN}n") } else { FRESH_TOKEN.into() };
        Scenario { setup, ..scenario.clone() }.replace(FRESH, &fresh.into())
    }
}

fn add_sample_names<'a>(value: &'a Value, names: &mut Vec<&'a str>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| add_sample_names(item, names)),
        Value::Object(fields) => fields.values().for_each(|item| add_sample_names(item, names)),
        Value::String(text) => {
            names.extend(samples::named_by(text).filter(|it| !names.contains(it)))
        }
        _ => {}
    }
}
