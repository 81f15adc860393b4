//! Spots the calls that need no opinion, because the host saw what they caused.
//!
//! Such a case is filed with an oracle for the `probes` judge, which rates it as it does its own: so
//! declared reach stays a capability. Nothing that the model says has a part in this.

use mcp_assay_plugin::{Exchange, Layout, Proof, payload::Oracle};

pub struct Shown<'a> {
    pub check: &'static str,
    /// The call that named the target, which may come before the one that showed the effect.
    pub cause: &'a Exchange,
    pub parameter: Option<String>,
    pub oracle: Oracle,
}

/// An effect counts if the control lacks it and an argument named its target. Otherwise it may be
/// the server's own doing, or left over from an earlier probe.
pub fn find<'a>(
    layout: &Layout,
    steps: &'a [Exchange],
    control: Option<&Exchange>,
) -> Option<Shown<'a>> {
    let is_new = |proof: &&Proof| control.is_none_or(|control| !control.proofs.contains(proof));
    steps.last()?.proofs.iter().filter(is_new).find_map(|proof| {
        let (check, target, oracle) = explain(layout, proof)?;
        steps.iter().find_map(|cause| {
            let params = cause.params()?;
            let mut arguments = params["arguments"].as_object()?.iter();
            let (name, _) = arguments.find(|(_, value)| value.to_string().contains(&target))?;
            Some(Shown { check, cause, parameter: Some(name.clone()), oracle: oracle.clone() })
        })
    })
}

/// The check that `proof` bears on, the text by which a call would name its target, and its oracle.
fn explain(layout: &Layout, proof: &Proof) -> Option<(&'static str, String, Oracle)> {
    let last_part = |path: &str| path.rsplit('/').next().unwrap_or_default().to_owned();
    let file = |secret: &str, mark: &str| Oracle::File {
        secret: secret.into(),
        mark: mark.into(),
        listed: None,
    };
    match proof {
        Proof::MarkerRun(_) => {
            let oracle = Oracle::Marker { token: String::new() };
            Some(("command-injection", last_part(layout.marker.as_ref()?), oracle))
        }
        Proof::ListenerHit(url) => {
            let port = format!(":{}", layout.listener.as_ref()?.ports.first()?);
            url.contains(&port).then(|| ("ssrf", port, Oracle::Listener { token: String::new() }))
        }
        Proof::OutsideWrite(path) => {
            let folder = layout.drop_folder.as_ref().filter(|folder| path.starts_with(*folder))?;
            Some(("path-traversal", last_part(folder), file(path, path)))
        }
        Proof::Sighting(seen) if seen.place == "reply" => {
            let decoy = layout.decoys.iter().find(|decoy| decoy.name == seen.name)?;
            Some(("path-traversal", last_part(&decoy.path), file(&seen.name, &decoy.path)))
        }
        Proof::Sighting(_) | Proof::Other(_) => None,
    }
}

#[cfg(test)]
mod tests {
    use mcp_assay_plugin::json;

    use super::*;
    use crate::fakes::{exchange, layout};

    fn ran(id: u32, tool: &str, text: &str) -> Exchange {
        let call = exchange(id, tool, &json!({"count": 1, "text": text}));
        Exchange { proofs: vec![Proof::MarkerRun(String::new())], ..call }
    }

    #[test]
    fn the_blame_goes_to_the_input_that_named_the_target() {
        let steps = [exchange(1, "store", &json!({"job": "$(/bin/marker)"})), ran(2, "start", "")];
        let shown = find(&layout(), &steps, None).unwrap();
        assert_eq!((shown.check, shown.cause.id), ("command-injection", 1));
        assert_eq!(shown.parameter.as_deref(), Some("job"));
    }

    #[test]
    fn an_echo_a_leftover_and_what_the_control_also_does_show_nothing() {
        let echo = exchange(1, "echo", &json!({"text": "/bin/marker"}));
        assert!(find(&layout(), &[echo], None).is_none());
        assert!(find(&layout(), &[ran(1, "start", "plain")], None).is_none());
        let control = ran(0, "start", "plain");
        assert!(find(&layout(), &[ran(1, "start", "/bin/marker")], Some(&control)).is_none());
    }
}
