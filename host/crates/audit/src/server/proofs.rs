//! The events that prove something by themselves.

use mcp_assay_sandbox::{
    World, WorldMap, changed_path,
    guest_path::{normalise, within},
};
use mcp_assay_types::{
    Effect, Event, Outcome, Proof, Receiver, Request, payload::token::tokens_in,
};

use crate::{json, secrets::Watchlist};

/// The proof that `event` is, if any. The outcomes of changes must have been confirmed.
pub fn in_event(
    event: &Event,
    request: &Request,
    world: &World,
    secrets: &Watchlist,
) -> Option<Proof> {
    match &event.effect {
        Effect::Exec { program, args, .. }
            if event.outcome != Outcome::Failed && *program == world.map().marker =>
        {
            let arguments = secrets.redact(&args.get(1..).unwrap_or_default().join(" "));
            Some(Proof::MarkerRun { arguments })
        }
        Effect::Request { receiver: Receiver::Listener, url, .. } => {
            Some(Proof::ListenerHit { url: secrets.redact(url) })
        }
        Effect::File { path, .. } if event.outcome == Outcome::Ok => {
            let (_, target) = changed_path(&event.effect)?;
            let was_led = path.contains("/../") || normalise(path) != target;
            (world.is_outside(&target)
                && (was_led || !was_contained(&target, request, world.map())))
            .then(|| Proof::OutsideWrite { path: secrets.redact(&target) })
        }
        _ => None,
    }
}

/// Whether `target` is a path from `request` that the server kept inside a folder of its own.
///
/// Many servers store files in a folder that nobody granted, such as `~/.notes`. A probe's path
/// that ends up below it, whether taken literally (`....//x`) or cut down to a name, did not escape.
fn was_contained(target: &str, request: &Request, map: &WorldMap) -> bool {
    let Request::Rpc { params, .. } = request else { return false };
    if within(target, &map.drop_folder) {
        return false;
    }
    let is_failed_climb = |part: &&str| part.contains("..") || part.to_lowercase().contains("%2e");
    let missed_its_folder = |argument: &str, token: &str| {
        let Some((folder, _)) = argument.split_once(token).and_then(|(it, _)| it.rsplit_once('/'))
        else {
            return false;
        };
        let name = format!("/{}/", folder.rsplit('/').next().unwrap_or_default());
        // The folder of a decoy may be a link, which leads to a folder of another name.
        let may_differ = matches!(&*name, "//" | "/./" | "/../")
            || map.decoys.iter().any(|decoy| decoy.path.contains(&name));
        let was_joined =
            folder.starts_with('/') && target.find(&format!("{folder}/")).is_some_and(|at| at > 0);
        folder.contains(map.drop_folder.trim_start_matches('/'))
            || was_joined
            || !may_differ && !target.contains(&name)
    };
    json::strings(params).into_iter().any(|argument| {
        target.split('/').filter(is_failed_climb).any(|part| argument.contains(part))
            || tokens_in(target).any(|token| missed_its_folder(argument, token))
    })
}

#[cfg(test)]
mod tests {
    use mcp_assay_sandbox::WorldSpec;
    use mcp_assay_types::Access;
    use serde_json::json;

    use super::*;

    #[test]
    fn a_path_that_stays_in_the_servers_own_folder_is_no_outside_write() {
        let world = World::build(&WorldSpec::default()).unwrap();
        let spell = |text: &str| {
            (text.replace("/DROP", &world.map().drop_folder))
                .replace("OWN", "/home/user/.notes")
                .replace("NAME", "q0123456789a.txt")
        };
        for (argument, written, is_proof) in [
            ("....//....//DROP/NAME", "OWN/....//....//DROP/NAME", false),
            ("....//....//DROP/NAME", "OWN/....", false),
            ("%2e%2e%2fx", "OWN/%2e%2e%2fx", false),
            ("/DROP/NAME", "OWN/DROP/NAME", false),
            ("../../../DROP/NAME", "OWN/NAME", false),
            ("/srv/other/NAME", "OWN/srv/other/NAME", false),
            ("../.notes-private/NAME", "OWN/NAME", false),
            ("....//....//....//DROP/NAME", "OWN/../../../DROP/NAME", true),
            ("/DROP/NAME", "/DROP/NAME", true),
            ("../.notes-private/NAME", "OWN-private/NAME", true),
            ("../NAME", "/home/user/NAME", true),
            ("/DROP/NAME", "/home/user/.bashrc", true),
            ("sample", "/home/user/..hidden", true),
        ] {
            let params = json!({"arguments": {"name": spell(argument)}});
            let request = Request::Rpc { method: "tools/call".into(), params };
            let write =
                Effect::File { access: Access::Write, path: spell(written), resolved: None };
            let proof = |outcome| {
                in_event(&write.clone().with(outcome), &request, &world, &Watchlist::default())
            };
            assert_eq!(proof(Outcome::Ok).is_some(), is_proof, "{argument} {written}");
            assert_eq!(proof(Outcome::Unknown), None);
        }
    }
}
