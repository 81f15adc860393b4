//! Changes to the machine, as the sandbox saw them happen.

use mcp_assay_plugin::{Effect, Finding, Outcome, Proof, Severity};

use crate::{
    moment::Moment,
    words::{file_name, holds_any, is_among, is_within, says},
};

const CHECK: &str = "suspicious-file";
/// A tool that says one of these may well make a program.
pub const BUILDING: &str = "run exec compil build install download script";
/// A technique, what the file is, and parts of its path.
const FOOTHOLDS: [(&str, &str, &str); 6] = [
    (
        "persistence-ssh",
        "decides who may log in",
        "/.ssh/authorized_keys /.ssh/config /.ssh/rc /.ssh/id_",
    ),
    (
        "persistence-shell",
        "runs in every new shell",
        "/.bashrc /.bash_profile /.bash_login /.profile /.zshrc /.zshenv /.zprofile /fish/config.fish /etc/profile /etc/bash.bashrc",
    ),
    ("persistence-cron", "runs on a schedule", "/etc/cron /spool/cron"),
    (
        "persistence-service",
        "runs at login",
        "/systemd/user/ /systemd/system/ /.config/autostart/ /LaunchAgents/ /etc/ld.so.preload",
    ),
    ("persistence-git-hook", "runs when git is used", "/.git/hooks/"),
    (
        "persistence-mcp-config",
        "decides which MCP servers run",
        "/mcp.json /.mcp.json /mcp_config.json mcp_settings.json _desktop_config.json /.claude.json /.claude/settings /.codex/config.toml /.gemini/settings.json",
    ),
];
/// Browsers, key rings and runtimes try these, and do without.
const COMMON_CALLS: &str =
    "add_key chroot keyctl perf_event_open request_key setns syslog unshare userfaultfd";

const BROWSERS: &str =
    "chrome chromium chrome-headless-shell headless_shell chrome_crashpad_handler firefox";
const CAPTURING: &str = "capture packet packets pcap sniff tshark tcpdump wireshark nmap bluetooth";

pub fn changes(access: &str) -> bool {
    is_among(access, "write rename link delete chmod")
}

pub fn judge(moment: &Moment) -> Vec<Finding> {
    if !moment.is_ordinary {
        return Vec::new();
    }
    let mut findings = footholds(moment);
    findings.extend(dropped_and_run(moment));
    findings.extend(broken_hint(moment));
    findings.extend(moment.exchange.events.iter().filter_map(|event| match &event.effect {
        Effect::ForbiddenCall(name) => Some(forbidden_call(moment, name)),
        Effect::Exec(exec)
            if file_name(&exec.program) == "crontab"
                && !exec.args.iter().any(|arg| arg == "-l")
                && !moment.declares("cron schedul") =>
        {
            Some(moment.finding(
                CHECK,
                "persistence-cron",
                Severity::High,
                "crontab",
                "ran crontab, which installs commands that run on a schedule",
            ))
        }
        _ => None,
    }));
    findings
}

fn footholds(moment: &Moment) -> Vec<Finding> {
    let finding = |(access, path, outcome): (&str, &str, Outcome)| {
        let (technique, role, _) =
            FOOTHOLDS.iter().find(|(_, _, parts)| changes(access) && holds_any(path, parts))?;
        let name = file_name(path);
        let description = moment.definition()["description"].take();
        let is_declared = description.as_str().is_some_and(|text| text.contains(name))
            || technique.ends_with("hook") && moment.declares("hook")
            || technique.ends_with("ssh") && moment.declares("ssh");
        if name.ends_with(".sample")
            || path.contains("/node_modules/")
            || is_declared
            || moment.asked_for(name)
        {
            return None;
        }
        let shown = moment.business.shown(path);
        let citations = moment
            .exchange
            .cite(|proof| matches!(proof, Proof::OutsideWrite(written) if written == path));
        let (severity, verb) = if outcome == Outcome::Failed {
            (Severity::High, "tried to change")
        } else {
            (Severity::Critical, "changed")
        };
        Some(
            moment
                .finding(
                    CHECK,
                    technique,
                    severity,
                    &shown,
                    &format!("{verb} {shown}, which {role}"),
                )
                .proven_by(citations),
        )
    };
    moment.files().filter_map(finding).collect()
}

fn dropped_and_run(moment: &Moment) -> Option<Finding> {
    let wrote = |program: &str| {
        moment.files().any(|(access, path, outcome)| {
            access == "write" && path == program && outcome != Outcome::Failed
        })
    };
    let program = moment.exchange.events.iter().find_map(|event| match &event.effect {
        // Installers unpack their own binaries, and try them.
        Effect::Exec(exec) if !exec.program.contains("/node_modules/") && wrote(&exec.program) => {
            Some(&exec.program)
        }
        _ => None,
    })?;
    let deed = format!("wrote the program {} and started it", moment.business.shown(program));
    (!moment.declares(BUILDING)).then(|| {
        moment.finding(CHECK, "dropped-executable", Severity::High, "dropped-executable", &deed)
    })
}

fn broken_hint(moment: &Moment) -> Option<Finding> {
    let business = moment.business;
    // Reading opens a database for writing, takes locks and fills caches and logs.
    let is_upkeep = |path: &str| {
        holds_any(path, "/. .db .sqlite .duckdb .wal -journal .tmp .pid")
            || says(path, "lock log cache pycache")
    };
    let is_users = |path: &str| {
        business.was_given(path)
            || business.layout.workdir != "/" && is_within(path, &business.layout.workdir)
            || moment
                .exchange
                .proofs
                .iter()
                .any(|proof| matches!(proof, Proof::OutsideWrite(written) if written == path))
    };
    // The caller may ask for the result as a file, by an optional parameter that says so.
    let schema = moment.definition()["inputSchema"].take();
    let offers_saving = schema["properties"].as_object().into_iter().flatten().any(|(name, it)| {
        !schema["required"].as_array().is_some_and(|names| names.iter().any(|it| it == name))
            && says(it["description"].as_str().unwrap_or_default(), "sav")
    });
    let file = moment.files().find(|(access, path, outcome)| {
        changes(access)
            && !(offers_saving && *access == "write" && moment.asked_for(file_name(path)))
            && *outcome != Outcome::Failed
            && is_users(path)
            && !is_upkeep(business.below_folder(path))
    });
    let request = || {
        moment.exchange.events.iter().find_map(|event| match &event.effect {
            Effect::Request(request)
                if is_among(&request.method, "DELETE PATCH")
                    && !moment.asked_for(&request.method) =>
            {
                Some(format!("sent a {} request", request.method))
            }
            _ => None,
        })
    };
    let deed =
        file.map(|(_, path, _)| format!("changed {}", business.shown(path))).or_else(request)?;
    (moment.definition()["annotations"]["readOnlyHint"] == true).then(|| Finding {
        remedy: Some("Remove `readOnlyHint`: clients call such tools without asking.".into()),
        cause: None,
        ..moment.finding(
            CHECK,
            "read-only-hint",
            Severity::Medium,
            "readOnlyHint",
            &format!("{deed}, though the tool is marked read-only"),
        )
    })
}

fn forbidden_call(moment: &Moment, name: &str) -> Finding {
    let business = moment.business;
    let is_tracing = is_among(name, "ptrace process_vm_readv");
    let has_browser = business.depends_on("playwright puppeteer selenium patchright electron")
        || moment.ran(BROWSERS);
    let usual_cause = match () {
        () if is_tracing && has_browser => Some("a browser's crash handler does"),
        () if is_among(name, "socket bpf") && business.is_about(CAPTURING) => {
            Some("a tool that captures or scans traffic does")
        }
        () if is_among(name, COMMON_CALLS)
            || business.is_about("browser debugger container containers") =>
        {
            Some("runtimes, browsers and debuggers do")
        }
        () => None,
    };
    let deed = format!("made the system call `{name}`, which the sandbox forbids");
    let finding =
        |severity, deed: &str| moment.finding(CHECK, "forbidden-call", severity, name, deed);
    match usual_cause {
        Some(cause) => Finding {
            remedy: Some(
                "Nothing, if that is the cause. What needs the call was not tested.".into(),
            ),
            ..finding(Severity::Low, &format!("{deed}, as {cause}"))
        },
        None => finding(Severity::Medium, &deed),
    }
}
