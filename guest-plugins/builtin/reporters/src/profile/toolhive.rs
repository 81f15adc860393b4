//! A permission profile for ToolHive: `thv run --permission-profile FILE`.

use mcp_assay_plugin::{
    json,
    types::{PathKind, UsedPath},
};
use report_view::{View, text::listed};

use super::{Needs, Profile, distinct, is_loopback};

/// ToolHive refuses these in a path, or takes them for a separator.
const REFUSED: [char; 6] = ['$', '&', ';', '|', '`', ':'];

pub fn render(report: &View) -> Result<Profile, String> {
    let Needs { name, hosts, paths, variables, doubt, mut notes, .. } = Needs::of(report)?;

    // The image holds the code, and the container has a home folder of its own.
    let data = paths.iter().filter(|it| it.kind == PathKind::Data);
    let is_plain =
        |it: &&&UsedPath| it.seen_at.iter().chain([&it.path]).all(|path| !path.contains(REFUSED));
    let (data, refused): (Vec<&&UsedPath>, Vec<_>) = data.partition(is_plain);
    let mounts = |written: bool| {
        let mounts = data.iter().filter(move |it| it.written == written);
        distinct(mounts.map(|it| {
            it.seen_at.as_ref().map_or(it.path.clone(), |at| format!("{}:{at}", it.path))
        }))
    };
    let logins = paths.iter().filter(|it| it.kind == PathKind::Home && !it.written);
    let unmounted = Vec::from_iter(refused.into_iter().chain(logins).map(|it| &it.path));
    if !unmounted.is_empty() {
        notes.push(format!(
            "It also uses {}, which you must mount yourself.",
            listed(&unmounted, 20)
        ));
    }

    let (local, outside): (Vec<_>, Vec<_>) =
        hosts.into_iter().partition(|(host, _)| is_loopback(host));
    if !local.is_empty() {
        let ports = Vec::from_iter(local.iter().map(|(_, port)| port.to_string()));
        notes.push(format!(
            "It contacts this machine on port {}, which a container does not reach as localhost.",
            listed(&ports, 20)
        ));
    }
    if !variables.is_empty() {
        notes.push(format!(
            "Pass only these variables, with --env or --secret: {}.",
            listed(variables, usize::MAX)
        ));
    }

    // The format has no place for a note but the name.
    let doubt = doubt.map(|why| format!("; coverage too low to trust: {why}")).unwrap_or_default();
    let profile = json!({
        "name": format!("{name} (mcp-assay profile{doubt})"),
        "read": mounts(false),
        "write": mounts(true),
        "network": {
            "outbound": {
                "insecure_allow_all": false,
                "allow_host": distinct(outside.iter().map(|(host, _)| host.trim_matches(['[', ']']))),
                "allow_port": distinct(outside.iter().map(|(_, port)| port)),
            },
        },
        "privileged": false,
    });
    Ok(Profile { text: format!("{profile:#}\n"), notes })
}
