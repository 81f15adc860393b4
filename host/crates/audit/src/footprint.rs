//! Sums up the hosts and paths that the server used, and the tools that can destroy data.

use std::{
    collections::{BTreeMap, BTreeSet},
    net::IpAddr,
    sync::Arc,
};

use mcp_assay_sandbox::guest_path::{normalise, within};
use mcp_assay_types::{
    Access, DestructiveTool, Effect, Event, Exchange, Footprint, Item, Layout, Outcome, PathKind,
    Report, Request, UsedPath, payload::token::has_token,
};

use crate::{
    guard::{Mode, mode_of, name_words},
    json,
    recording::{Header, Job},
};

const MAX_HOSTS: usize = 200;
const MAX_HOME_PATHS: usize = 50;
/// The stand-in's made-up answers link to these.
const MADE_UP_HOSTS: [&str; 2] = ["example.com", "backend.example"];
/// The domains that RFC 2606 sets aside, from which probes take their addresses.
const RESERVED: [&str; 6] =
    ["example.com", "example.org", "example.net", "example", "test", "invalid"];
/// Folders of the home that all programs share.
const SHARED: [&str; 6] = ["", "/.config", "/.cache", "/.local", "/.local/share", "/.local/state"];
const DESTROYING: [&str; 12] = [
    "delete",
    "remove",
    "drop",
    "purge",
    "destroy",
    "erase",
    "wipe",
    "truncate",
    "prune",
    "overwrite",
    "rm",
    "flush",
];
const ASKING: [&str; 7] = ["get", "list", "read", "search", "find", "describe", "preview"];

/// Completes `report.footprint`, which has the paths and variables that the server was given.
pub fn add(report: &mut Report, header: &Header, jobs: &[Arc<Job>]) {
    let Header { layout, surface, .. } = header;
    let mut footprint = report.footprint.take().unwrap_or_default();
    // Only this engine sees every use of a file.
    footprint.paths.iter_mut().for_each(|given| given.unused = layout.engine == "wasmtime");
    let mut deleting = BTreeSet::new();
    let mut home = BTreeMap::new();
    let mut hosts = BTreeSet::new();
    for job in jobs {
        let is_probe = job.task.as_ref().is_some_and(|task| task.stage == "probe");
        for exchange in job.exchanges.iter().filter(|it| !is_install(it)) {
            let asked = texts_of(&exchange.request);
            for event in &exchange.events {
                // A probe can spell a loopback address in many ways.
                hosts.extend(endpoint(event).filter(|(host, _)| !is_probe || !is_loopback(host)));
                let Effect::File { access, path, resolved } = &event.effect else { continue };
                if event.outcome == Outcome::Failed {
                    continue;
                }
                let path = normalise(resolved.as_ref().unwrap_or(path));
                if let Some(given) = holder(&mut footprint.paths, &path).filter(|_| !is_probe) {
                    given.unused = false;
                }
                if matches!(access, Access::Stat) {
                    continue;
                }
                let name = path.rsplit('/').next().unwrap_or_default();
                let was_asked = asked.iter().any(|text| text.contains(name));
                if *access == Access::Delete && was_asked && !is_probe {
                    deleting.extend(job.item());
                }
                if let Some(given) = holder(&mut footprint.paths, &path) {
                    let counts = given.kind == PathKind::Data || !is_probe && !was_asked;
                    given.written |= counts && access.changes() && !path.contains("__pycache__");
                } else if !is_probe && !was_asked && !has_token(&path) {
                    note_home(&mut home, layout, &path, *access);
                }
            }
        }
    }

    let settings = layout.command.iter().chain(layout.env.iter().map(|(_, value)| value));
    let settings = Vec::from_iter(settings);
    let mut asked_for = BTreeSet::new();
    let reserved =
        hosts.iter().map(|(host, _)| host).filter(|it| is_reserved(it) && !has_token(it));
    let reserved = BTreeSet::from_iter(reserved.cloned());
    for exchange in
        jobs.iter().filter(|_| !reserved.is_empty()).flat_map(|job| job.exchanges.iter())
    {
        for text in texts_of(&exchange.request).into_iter().filter(|it| it.contains('.')) {
            asked_for.extend(reserved.iter().filter(|host| names_host(text, host)));
        }
    }
    for (host, port) in hosts {
        let is_listener = layout.listener.as_ref().is_some_and(|listener| {
            listener.names.contains(&host) || is_loopback(&host) && listener.ports.contains(&port)
        });
        let is_set = settings.iter().any(|text| names_host(text, &host));
        let is_ours = is_reserved(&host)
            && !is_set
            && (has_token(&host) || MADE_UP_HOSTS.contains(&&*host) || asked_for.contains(&host));
        footprint.follows_urls |= is_ours && !host.ends_with(".example");
        if !is_listener && !is_ours && !has_token(&host) && footprint.hosts.len() < MAX_HOSTS {
            let host = if host.contains(':') { format!("[{host}]") } else { host };
            footprint.hosts.push(format!("{host}:{port}"));
        }
    }
    footprint.paths.extend(outermost(&home).take(MAX_HOME_PATHS));
    footprint.variables.extend(report.sandbox.supplied_env.iter().cloned());
    footprint.variables.sort();
    footprint.variables.dedup();
    footprint.destructive_tools =
        Vec::from_iter(surface.items.iter().enumerate().filter_map(|(index, item)| {
            let basis = why_destructive(item, report, deleting.contains(&index))?;
            Some(DestructiveTool { tool: item.name.clone(), basis: basis.into() })
        }));
    report.footprint = Some(footprint).filter(|it| *it != Footprint::default() || !jobs.is_empty());
}

fn is_install(exchange: &Exchange) -> bool {
    matches!(&exchange.request, Request::Phase { name } if name == "install")
}

/// What the auditor put before the server.
fn texts_of(request: &Request) -> Vec<&str> {
    match request {
        Request::Rpc { params, .. } => json::strings(params.get("arguments").unwrap_or(params)),
        Request::Plant { content, .. } => vec![content],
        _ => Vec::new(),
    }
}

fn endpoint(event: &Event) -> Option<(String, u16)> {
    let (host, port) = match &event.effect {
        Effect::Connect { host, port } => (host.clone(), *port),
        Effect::Request { url, .. } => {
            let url = url::Url::parse(url).ok()?;
            (url.host_str()?.to_owned(), url.port_or_known_default()?)
        }
        _ => return None,
    };
    let host = host.trim_matches(['[', ']']).trim_end_matches('.').to_ascii_lowercase();
    // A name that held a secret has a mark in its place.
    let is_host = host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._:".contains(&byte));
    (port != 0 && is_host && (1..=253).contains(&host.len())).then_some((host, port))
}

fn is_loopback(host: &str) -> bool {
    let address = host.parse::<IpAddr>().map(|address| address.to_canonical());
    address.is_ok_and(|it| it.is_loopback() || it.is_unspecified()) || is_under(host, "localhost")
}

fn is_reserved(host: &str) -> bool {
    RESERVED.iter().any(|domain| is_under(host, domain))
}

fn is_under(host: &str, domain: &str) -> bool {
    host.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

/// Whether `text` has `host`, and not just a name below it.
fn names_host(text: &str, host: &str) -> bool {
    text.match_indices(host).any(|(at, _)| !text[..at].ends_with(['.', '-']))
}

/// The innermost of the given paths that holds `path`.
fn holder<'a>(given: &'a mut [UsedPath], path: &str) -> Option<&'a mut UsedPath> {
    let place = |it: &UsedPath| it.seen_at.clone().unwrap_or_else(|| it.path.clone());
    let holds = |it: &&mut UsedPath| within(path, it.seen_at.as_ref().unwrap_or(&it.path));
    given.iter_mut().filter(holds).max_by_key(|it| place(it).len())
}

/// `home` says of each path below the home folder whether it was written.
fn note_home(home: &mut BTreeMap<String, bool>, layout: &Layout, path: &str, access: Access) {
    let is_inside = !layout.home.is_empty() && within(path, &layout.home);
    if is_inside && access != Access::List && !within(path, &layout.workdir) {
        let below = &path[layout.home.len()..];
        if !SHARED.contains(&below) {
            *home.entry(format!("~{below}")).or_default() |= access.changes();
        }
    }
}

fn outermost(home: &BTreeMap<String, bool>) -> impl Iterator<Item = UsedPath> {
    let is_covered = |path: &str| {
        path.match_indices('/').any(|(at, _)| home.get(&path[..at]).is_some_and(|written| *written))
    };
    home.iter().filter(move |(path, _)| !is_covered(path)).map(|(path, written)| UsedPath {
        path: path.clone(),
        seen_at: None,
        kind: PathKind::Home,
        written: *written,
        unused: false,
    })
}

fn why_destructive(item: &Item, report: &Report, was_seen_deleting: bool) -> Option<&'static str> {
    let can =
        |kind: &str| report.capabilities.iter().any(|it| it.tool == item.name && it.kind == kind);
    let words = name_words(&item.name);
    let is_named = words.iter().any(|word| DESTROYING.contains(&word.as_str()))
        && !words.first().is_some_and(|word| ASKING.contains(&word.as_str()));
    let hint = item.definition["annotations"]["destructiveHint"].as_bool();
    let mode = mode_of(item);
    Some(match () {
        () if item.kind != "tool" => return None,
        () if was_seen_deleting => "it was seen to delete a file",
        () if can("runs-commands") || can("runs-code") => "it runs commands or code",
        () if hint == Some(true) && mode != Mode::Reads => "its annotation says so",
        () if is_named => "its name says so",
        () if can("runs-sql") && mode == Mode::Changes => "it runs SQL",
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use mcp_assay_types::{Listener, Reply, Surface};
    use serde_json::{Value, json};

    use super::*;
    use crate::recording::Task;

    fn job(stage: &str, argument: &str, effects: Vec<Effect>) -> Arc<Job> {
        let params = json!({"name": "t", "arguments": {"value": argument}});
        let exchange = Exchange {
            id: 0,
            request: Request::Rpc { method: "tools/call".into(), params },
            reply: Reply::Result(Value::Null),
            events: effects.into_iter().map(Effect::ok).collect(),
            proofs: Vec::new(),
            micros: 0,
            extra: Default::default(),
        };
        let (plugin, protocol) = Default::default();
        let task = Some(Task { plugin, stage: stage.into(), item: Some(0), protocol });
        Arc::new(Job {
            task,
            exchanges: [Arc::new(exchange)].into_iter().collect(),
            ..Job::default()
        })
    }

    fn footprint(tools: &[(&str, Value)], jobs: &[Arc<Job>]) -> Footprint {
        let item = |(name, hints): &(&str, Value)| Item {
            kind: "tool".into(),
            name: (*name).into(),
            definition: json!({"annotations": hints}),
        };
        let layout = Layout {
            home: "/home/kim".into(),
            workdir: "/work".into(),
            listener: Some(Listener { ports: vec![999], names: Vec::new() }),
            ..Layout::default()
        };
        let surface = Surface { items: tools.iter().map(item).collect(), ..Surface::default() };
        let header = Header { layout: layout.into(), surface: surface.into(), ..Header::default() };
        let mut report = Report::default();
        add(&mut report, &header, jobs);
        report.footprint.unwrap_or_default()
    }

    #[test]
    fn a_host_that_a_call_chose_is_not_the_servers_own() {
        let to = |host: &str, port| Effect::Connect { host: host.into(), port };
        let jobs = [
            job("explore", "Oslo", vec![to("API.example.com.", 443), to("127.0.0.1", 5432)]),
            job("explore", "https://example.org/a", vec![to("example.org", 443), to("::1", 999)]),
            job("probe", "", vec![to("q0123456789a.shop.example", 443), to("127.0.0.1", 80)]),
        ];
        let found = footprint(&[], &jobs);
        assert_eq!(found.hosts, ["127.0.0.1:5432", "api.example.com:443"]);
        assert!(found.follows_urls && !footprint(&[], &jobs[..1]).follows_urls);
    }

    #[test]
    fn its_own_folders_in_the_home_are_named_once_and_without_the_homes_path() {
        let file = |access, path| Effect::File {
            access,
            path: format!("/home/kim/{path}"),
            resolved: None,
        };
        let own = vec![
            file(Access::Mkdir, ".config"),
            file(Access::Mkdir, ".config/tides"),
            file(Access::Write, ".config/tides/state.json"),
        ];
        let jobs = [job("explore", "", own), job("probe", "", vec![file(Access::Read, ".npmrc")])];
        let [only] = &footprint(&[], &jobs).paths[..] else { panic!("not one path") };
        assert_eq!((&*only.path, only.written), ("~/.config/tides", true));
    }

    #[test]
    fn a_tool_destroys_by_its_deed_its_hint_or_its_name() {
        let deletes =
            Effect::File { access: Access::Delete, path: "/d/a.txt".into(), resolved: None };
        let tools = [
            ("tidy", json!({})),
            ("write_file", json!({"destructiveHint": true})),
            ("dropTable", json!({"destructiveHint": false})),
            ("get_drop_rate", json!({})),
            ("create_note", json!({})),
        ];
        let found = footprint(&tools, &[job("explore", "a.txt", vec![deletes])]).destructive_tools;
        assert_eq!(
            Vec::from_iter(found.iter().map(|it| &it.tool)),
            ["tidy", "write_file", "dropTable"]
        );
    }
}
