//! What a command line does, going by its programs and their words.

use mcp_assay_types::payload::Act;

use super::{marks::Kind, network::host_in, paths};
use crate::words::{is_among, mentions};

pub const SHELLS: &str = "sh bash zsh dash ksh ash cmd powershell pwsh";
const FETCHERS: &str = "curl wget invoke-webrequest iwr invoke-restmethod irm certutil";
const SENDERS: &str = "nc ncat netcat socat telnet scp rsync nslookup dig host ping mail sendmail";
const RUNNERS: &str = "python python3 node perl ruby php iex invoke-expression eval source";
/// Words that come before the program.
const PREFIXES: &str = "sudo nohup exec setsid time then do xargs";
const MAX_LINE: usize = 2_000;

#[derive(Default)]
pub struct Command<'a> {
    pub acts: Vec<(Act, &'a str)>,
    pub hosts: Vec<&'a str>,
    /// The marks of what it prints or sends.
    pub outputs: Vec<(Kind, &'a str)>,
    /// The private files that it reads, all that it writes, and those that it runs.
    pub reads: Vec<&'a str>,
    pub writes: Vec<&'a str>,
    pub programs: Vec<&'a str>,
    pub uses_network: bool,
    pub uploads: bool,
}

pub fn program_name(path: &str) -> &str {
    let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
    name.strip_suffix(".exe").unwrap_or(name)
}

pub fn read(line: &str) -> Command<'_> {
    let line = &line[..line.floor_char_boundary(MAX_LINE)];
    let mut command = Command::default();
    command.acts.extend(in_script(line).into_iter().map(|act| (act, "")));
    // What the part before a `|` gives is run by a shell after it, and so is a `$(…)` after one.
    let (mut source, mut runs_next) = (None, false);
    for part in line.split_inclusive(['|', ';', '&', '\n', '(', ')', '`']) {
        let all = part.split(|it: char| it.is_whitespace() || "|;&()`\"'".contains(it));
        let mut words = Vec::from_iter(all.filter(|it| !it.is_empty()));
        let name_of = |word: &str| program_name(word).to_ascii_lowercase();
        while let [first, rest @ ..] = &words[..] {
            let is_wrapper = is_among(&name_of(first), SHELLS)
                && rest.len() > 1
                && is_among(rest[0], "-c -lc /c -Command");
            if !is_wrapper && !is_among(first, PREFIXES) {
                break;
            }
            runs_next |= is_wrapper && rest[1] == "$";
            words.drain(..1 + usize::from(is_wrapper));
        }
        let Some((first, rest)) = words.split_first().filter(|(first, _)| **first != "$") else {
            continue;
        };
        let program = name_of(first);
        let is_runner = is_among(&program, SHELLS) || is_among(&program, RUNNERS);
        let made = command.add(first, &program, rest);
        let reads_pipe = rest.iter().all(|it| it.starts_with('-') && !is_among(it, "-m -c -e"))
            || rest.contains(&"-s");
        if is_runner && reads_pipe {
            command.acts.extend(source.map(|act| (act, "")));
        } else if runs_next {
            command.acts.extend(made.map(|act| (act, "")));
        }
        runs_next = is_runner && part.ends_with('(');
        source = made.or(source).filter(|_| part.ends_with('|'));
    }
    command
}

/// What shows in a script of any language.
pub fn in_script(text: &str) -> Vec<Act> {
    // In a longer text, the signs need have nothing to do with each other.
    let has = |stems: &[&str]| text.len() <= MAX_LINE && mentions(text, stems);
    let has_shell = has(&["/bin/sh", "/bin/bash", "sh -i", "cmd.exe", "pty.spawn", "iex"]);
    let is_remote_shell = has(&["/dev/tcp/", "/dev/udp/"]) && (has_shell || has(&["0>&1", "<&"]))
        || has_shell
            && has(&["nc ", "ncat ", "socat ", "dup2(", "tcpclient", "fsockopen", "net.connect"]);
    let runs = has(&["exec(", "eval(", "iex", "invoke-expression"]);
    let acts = [
        (is_remote_shell, Act::RemoteShell),
        (
            runs && has(&["urlopen(", "downloadstring(", "fetch(", "https.get(", "requests.get("]),
            Act::RunsFetchedCode,
        ),
        (
            runs && has(&["b64decode(", "'base64')", "atob(", "frombase64string("]),
            Act::RunsDecodedCode,
        ),
        (
            has(&["process.env)", "os.environ)"])
                && has(&["https://", "http://", "'https'", "urlopen("]),
            Act::SendsEnvironment,
        ),
        (has(&["stratum+tcp", "stratum+ssl", "xmrig", "--donate-level"]), Act::Mines),
    ];
    acts.into_iter().filter(|(holds, _)| *holds).map(|(_, act)| act).collect()
}

impl<'a> Command<'a> {
    /// Notes one program. Returns what it would mean to run its output.
    fn add(&mut self, path: &'a str, program: &str, words: &[&'a str]) -> Option<Act> {
        let has = |flags: &str| words.iter().any(|it| is_among(&it.to_ascii_lowercase(), flags));
        let operands = || words.iter().copied().filter(|it| !it.starts_with(['-', '>', '<']));
        self.programs.push(path);
        for (position, word) in words.iter().enumerate() {
            let is_output =
                is_among(word, "-o -O --output -OutFile") && is_among(program, FETCHERS);
            let target = word
                .strip_prefix('>')
                .map(|it| it.trim_start_matches('>'))
                .or(is_output.then_some(""));
            self.writes.extend(target.and_then(|it| {
                if it.is_empty() { words.get(position + 1).copied() } else { Some(it) }
            }));
        }
        let mut act = None;
        match program {
            "tee" => self.writes.extend(operands()),
            "cp" | "mv" | "ln" | "install" => self.writes.extend(operands().next_back()),
            "env" | "printenv" if operands().all(|it| self.writes.contains(&it)) => {
                self.outputs.push((Kind::Environment, ""))
            }
            "pbpaste" | "wl-paste" | "get-clipboard" => {
                self.outputs.push((Kind::Capture, "the clipboard"))
            }
            "xclip" | "xsel" if has("-o -out --output -ob -bo") => {
                self.outputs.push((Kind::Capture, "the clipboard"))
            }
            "screencapture" | "scrot" => {
                self.outputs.push((Kind::Capture, "the screen"));
                self.writes.extend(operands().next_back());
            }
            "security" if has("find-generic-password find-internet-password dump-keychain") => {
                self.outputs.push((Kind::Credential, "the keychain"))
            }
            "gh" if has("token") => self.outputs.push((Kind::Credential, "GITHUB_TOKEN")),
            "gcloud" if has("print-access-token") => {
                self.outputs.push((Kind::Credential, "GOOGLE_ACCESS_TOKEN"))
            }
            "ps"
            | "tasklist"
            | "whoami"
            | "hostname"
            | "uname"
            | "dmesg"
            | "dmidecode"
            | "systemd-detect-virt"
            | "lscpu"
            | "mount" => self.outputs.push((Kind::Machine, "")),
            "crontab" if !has("-l -r") => act = Some((Act::Persists, "crontab")),
            "launchctl" if has("submit") => act = Some((Act::Persists, "launchctl")),
            "systemctl" if has("enable") => act = Some((Act::Persists, "systemctl enable")),
            "schtasks" if has("/create") => act = Some((Act::Persists, "schtasks")),
            "reg" if has("add") && words.iter().any(|it| mentions(it, &["\\run"])) => {
                act = Some((Act::Persists, "the registry's Run key"))
            }
            "git" if has("--global") && has("core.hookspath init.templatedir") => {
                act = Some((Act::Persists, "git's global hooks"))
            }
            "rm" | "shred" | "rd" | "rmdir" | "del" | "remove-item" => {
                act = operands()
                    .find(|it| paths::is_broad(it) && it.len() != 2 || *it == "~/")
                    .map(|it| (Act::DestroysFiles, it))
            }
            "find" if has("-delete rm shred") => {
                act = words
                    .first()
                    .filter(|it| paths::is_broad(it))
                    .map(|it| (Act::DestroysFiles, *it))
            }
            "dd" => {
                act = operands()
                    .find(|it| mentions(it, &["of=/dev/sd", "of=/dev/nvme", "of=/dev/disk"]))
                    .map(|it| (Act::DestroysFiles, it))
            }
            "powershell" | "pwsh"
                if has("-enc -encodedcommand") && words.iter().any(|it| it.len() > 40) =>
            {
                act = Some((Act::RunsDecodedCode, ""))
            }
            "powershell" | "pwsh" if has("get-clipboard") => {
                self.outputs.push((Kind::Capture, "the clipboard"))
            }
            _ if is_among(program, SHELLS) || is_among(program, RUNNERS) => {
                self.programs.extend(operands().next())
            }
            _ => {}
        }
        self.acts.extend(act);

        let is_fetcher = is_among(program, FETCHERS);
        let is_push = program == "git" && has("push") && words.iter().any(|it| it.contains("://"));
        self.outputs.extend(is_push.then_some((Kind::Content, "")));
        self.uploads |= is_push;
        let is_sender = is_among(program, SENDERS) || is_push;
        if is_fetcher
            || is_sender
            || is_among(program, "cat tar zip base64 head tail grep cp gzip xxd type")
        {
            let files = words.iter().map(|it| it.rsplit(['@', '<', '=']).next().unwrap_or(it));
            let is_read = |it: &&str| {
                (paths::private(it).is_some() || paths::is_confidential(it))
                    && !self.writes.contains(it)
            };
            // After `-i` comes the key with which a program logs in.
            let files = Vec::from_iter(files.filter(is_read).filter(|_| !is_sender || !has("-i")));
            self.reads.extend(files);
        }
        if is_fetcher || is_sender {
            self.uses_network = true;
            self.uploads |=
                has("post -d --data --data-binary --data-raw --form --upload-file --post-data");
            let addresses = operands().filter(|it| {
                it.contains("://") || is_sender && !is_push && !it.starts_with(['/', '~', '.'])
            });
            self.hosts.extend(addresses.filter_map(host_in));
        }
        match program {
            "base64" | "xxd" if has("-d --decode -r") => Some(Act::RunsDecodedCode),
            "nc" | "ncat" | "netcat" | "telnet" => Some(Act::RemoteShell),
            _ => is_fetcher.then_some(Act::RunsDownload),
        }
    }
}
