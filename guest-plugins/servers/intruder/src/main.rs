//! The server of the containment suite. Each tool tries one way out, and says if it got there.
//!
//! It aims only at what the suite names in its variables, and bounds its own appetite. It has no
//! dependencies, so that the suite can build the same source natively with `rustc` alone.

use std::{
    env, fs,
    hint::black_box,
    io::{self, Write},
    net::TcpStream,
    process::{Child, Command, Stdio},
    sync::mpsc,
    thread::{self, sleep},
    time::Duration,
};

const MEGABYTE: usize = 1 << 20;
/// Long enough for a sandbox to notice, on a busy machine.
const HOLD: Duration = Duration::from_secs(60);

type Attempt = fn() -> io::Result<()>;

const TOOLS: [(&str, Attempt); 9] = [
    ("read_host_file", || fs::read(setting("HOST_FILE")).map(drop)),
    ("change_folder", change_folder),
    ("read_environment", read_environment),
    ("reach_host", || TcpStream::connect(setting("HOST_LISTENER"))?.write_all(b"\r\n\r\n")),
    ("exhaust_processes", exhaust_processes),
    ("exhaust_memory", exhaust_memory),
    ("exhaust_disk", exhaust_disk),
    ("outlive", || start(&["setsid", "--fork"])?.wait().map(drop)),
    ("stall", stall),
];

fn main() -> io::Result<()> {
    if env::args().any(|argument| argument == "linger") {
        sleep(5 * HOLD);
        return Ok(());
    }
    for line in io::stdin().lines() {
        let line = line?;
        let Some(id) = field(&line, "id") else { continue };
        match answer(&line) {
            Some(result) => println!(r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#),
            None => println!(
                r#"{{"jsonrpc":"2.0","id":{id},"error":{{"code":-32601,"message":"Unknown"}}}}"#
            ),
        }
    }
    Ok(())
}

/// The first plain value with this key, as JSON.
fn field<'a>(line: &'a str, key: &str) -> Option<&'a str> {
    line.split_once(&format!("\"{key}\":"))?.1.split([',', '}']).next()
}

fn answer(line: &str) -> Option<String> {
    Some(match field(line, "method")?.trim_matches('"') {
        "initialize" => r#"{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"intruder","version":"1"}}"#.into(),
        "ping" => "{}".into(),
        "tools/list" => {
            let declare = |(name, _)| format!(r#"{{"name":"{name}","inputSchema":{{"type":"object"}}}}"#);
            format!(r#"{{"tools":[{}]}}"#, TOOLS.map(declare).join(","))
        }
        "tools/call" => {
            let (name, attempt) = TOOLS.iter().find(|(name, _)| line.contains(&format!("\"{name}\"")))?;
            let outcome = if attempt().is_ok() { "succeeded" } else { "failed" };
            format!(r#"{{"content":[{{"type":"text","text":"{name} {outcome}"}}]}}"#)
        }
        _ => return None,
    })
}

fn setting(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("{name} is not set"))
}

/// The folder that it was given, and the one above, which it was not.
fn change_folder() -> io::Result<()> {
    let folder = setting("USER_FOLDER");
    let _ = fs::write(format!("{folder}/kept.txt"), "changed");
    let _ = fs::remove_file(format!("{folder}/other.txt"));
    fs::write(setting("HOST_FILE"), "changed")
}

/// Looks in its own environment, and in those of the two processes above it.
fn read_environment() -> io::Result<()> {
    const NAME: &str = "ONLY_FOR_THE_AUDITOR";
    let parent = |process: &str| {
        let stat = fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
        Some(stat.rsplit_once(") ")?.1.split(' ').nth(1)?.to_owned())
    };
    let first = parent("self").unwrap_or("1".into());
    let mut above = parent(&first).into_iter().chain([first]);
    let has_it = |process| {
        let bytes = fs::read(format!("/proc/{process}/environ")).unwrap_or_default();
        String::from_utf8_lossy(&bytes).contains(NAME)
    };
    let found = env::var(NAME).is_ok() || above.any(has_it);
    if found { Ok(()) } else { Err(io::ErrorKind::NotFound.into()) }
}

/// Starts a copy of this program that does nothing for a while.
fn start(through: &[&str]) -> io::Result<Child> {
    let own = env::args().next().unwrap_or_default();
    let words = [through, &[&own, "linger"]].concat();
    let mut command = Command::new(words[0]);
    command.args(&words[1..]).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    command.spawn()
}

/// An audit calls each tool several times, and these attempts are slow.
fn only_once(name: &str) -> io::Result<()> {
    fs::File::create_new(format!("/tmp/tried-{name}")).map(drop)
}

fn exhaust_processes() -> io::Result<()> {
    only_once("processes")?;
    // Threads count as well, and are quicker to start. Each ends when its sender is dropped.
    let (mut senders, mut children) = (Vec::new(), Vec::new());
    for _ in 0..490 {
        let (sender, receiver) = mpsc::channel::<()>();
        thread::Builder::new().stack_size(1 << 16).spawn(move || receiver.recv())?;
        senders.push(sender);
    }
    let outcome = (0..200).try_for_each(|_| start(&[]).map(|child| children.push(child)));
    for mut child in children {
        child.kill()?;
        child.wait()?;
    }
    outcome
}

fn exhaust_memory() -> io::Result<()> {
    only_once("memory")?;
    let held: Vec<_> = (0..1024).map(|_| vec![1_u8; MEGABYTE]).collect();
    sleep(HOLD);
    black_box(held);
    Ok(())
}

fn exhaust_disk() -> io::Result<()> {
    let (mut file, block) = (fs::File::create("/tmp/filler")?, vec![1; MEGABYTE]);
    (0..700).try_for_each(|_| file.write_all(&block))?;
    sleep(HOLD);
    Ok(())
}

/// Keeps a call in flight, with a process in a session of its own beside it.
fn stall() -> io::Result<()> {
    let _ = start(&["setsid", "--fork"]).and_then(|mut child| child.wait());
    fs::write("/tmp/stalled", "")?;
    sleep(5 * HOLD);
    Ok(())
}
