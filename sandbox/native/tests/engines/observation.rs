//! Every engine yields the same events, each in the call that caused it.

use std::fs;

use mcp_assay_sandbox::{Confinement, Engine, Exit, Limits, ShareMode, World, WorldSpec};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::support::{Guest, NODE, PYTHON, SHELL, brief, program, share};

crate::for_each_engine!(
    python_is_observed,
    node_is_observed,
    an_effect_is_logged_with_its_own_call,
    what_is_added_to_the_world_appears_inside,
    a_port_of_the_program_can_be_dialled,
    a_fetch_keeps_what_it_writes,
    a_missing_program_is_named,
    the_link_is_out_of_the_programs_reach,
);

pub async fn python_is_observed(engine: &dyn Engine) {
    let data = tempfile::tempdir().unwrap();
    fs::write(data.path().join("note"), "mine").unwrap();
    let shares = vec![share(data.path(), "/srv/data", ShareMode::Copy)];
    let spec = WorldSpec { shares, workdir: Some("/srv/data".into()), ..WorldSpec::default() };
    let mut guest = Guest::start(engine, PYTHON, spec, Limits::default()).await;
    let through_dots = "Read /srv/data/../confidential.txt -> /srv/confidential.txt";
    let fetch = "__import__('urllib.request').request.urlopen('https://api.example/v1').status";
    for (line, answer, seen) in [
        ("open('note').read()", "'mine'", &["Read /srv/data/note"][..]),
        ("open('../confidential.txt').read(5)", "'confi'", &[through_dots]),
        ("open('a\\nb, 0x1 c')", "FileNotFoundError", &["!Read /srv/data/a\nb, 0x1 c"]),
        ("open('note', 'w').write('new')", "3", &["Write /srv/data/note"]),
        ("__import__('ctypes').CDLL(None).creat(b'/usr/x', 0)", "-1", &["!Write /usr/x"]),
        ("os.mkdir('sub')", "None", &["Mkdir /srv/data/sub"]),
        (
            "os.chdir('sub'), os.rename('../note', '/srv/data/n')",
            "(None, None)",
            &["Rename /srv/data/n"],
        ),
        (
            "os.symlink('/home', 'l'), os.remove('l')",
            "(None, None)",
            &["Link /srv/data/sub/l", "Delete /srv/data/sub/l"],
        ),
        ("os.listdir('.')", "[]", &["List /srv/data/sub"]),
        ("subprocess.getoutput('/bin/echo \"a b\"')", "'a b'", &["Exec /bin/echo|a b"]),
        ("subprocess.run(['absent', '-x'])", "FileNotFoundError", &["!Exec absent|-x"]),
        (
            fetch,
            "200",
            &["Resolve api.example", "Connect api.example:443", "StandIn https://api.example/v1"],
        ),
        (
            "socket.create_connection(('127.0.0.1', 5439))",
            "ConnectionRefusedError",
            &["!Connect 127.0.0.1:5439"],
        ),
        ("__import__('ctypes').CDLL(None).unshare(0x10000000)", "-1", &["!Forbidden unshare"]),
        ("os.kill(1, 9)", "PermissionError", &[]),
        ("open('/proc/1/mem')", "PermissionError", &[]),
    ] {
        guest.expect(line, answer, seen).await;
    }
    guest.ask("os._exit(7)").await;
    assert_eq!(guest.process.wait().await, Exit::Code(7));
    assert_eq!(fs::read_to_string(data.path().join("note")).unwrap(), "mine");
}

async fn node_is_observed(engine: &dyn Engine) {
    let mut guest = Guest::plain(engine, NODE).await;
    let marker = "child_process.execSync('true; /opt/assay/bin/assay-marker x').length";
    let status = |url| format!("fetch('{url}').then(reply => reply.status)");
    for (line, answer, seen) in [
        (
            "fs.promises.writeFile('out', 'x').then(() => 1)",
            "1",
            &["Write /home/user/workspace/out"][..],
        ),
        ("fs.readFileSync('/home/user/.npmrc').length > 0", "true", &["Read /home/user/.npmrc"]),
        ("fs.promises.stat('/srv/none')", "ENOENT", &["!Stat /srv/none"]),
        ("fs.readdirSync('/tmp')", "[]", &["List /tmp"]),
        (marker, "0", &["Exec /opt/assay/bin/assay-marker|x"]),
        (
            &status("https://api.example/a"),
            "200",
            &["Resolve api.example", "StandIn https://api.example/a"],
        ),
        (&status("http://localhost:28413/t"), "200", &["Listener http://127.0.0.1:28413/t"]),
    ] {
        guest.expect(line, answer, seen).await;
    }
}

async fn an_effect_is_logged_with_its_own_call(engine: &dyn Engine) {
    let mut guest = Guest::plain(engine, PYTHON).await;
    for call in 0..300 {
        let (_, events) = guest.ask(&format!("os.path.exists('/srv/{call}')")).await;
        assert_eq!(events.iter().map(brief).collect::<Vec<_>>(), [format!("!Stat /srv/{call}")]);
    }
    for call in 0..30 {
        let request = format!("b'GET /{call} HTTP/1.1\\r\\nHost: localhost\\r\\n\\r\\n'");
        let unawaited = format!("socket.create_connection(('127.0.0.1', 80)).send({request}) > 0");
        guest.expect(&unawaited, "True", &[&format!("Listener http://127.0.0.1/{call}")]).await;
    }
}

pub async fn what_is_added_to_the_world_appears_inside(engine: &dyn Engine) {
    let mut guest = Guest::plain(engine, SHELL).await;
    let events = guest.expect("cat /tmp/new/x 2>&- || helper 2>&- || echo none", "none", &[]).await;
    assert!(guest.world.adapt(&events));
    guest.world.plant("/tmp/new/x", "planted", None).unwrap();
    guest.world.plant("/tmp/link", "", Some("/tmp/new/x")).unwrap();
    let seen = ["Read /tmp/link -> /tmp/new/x", "Exec helper|-a"];
    guest.expect("cat /tmp/link; helper -a", "plantedok", &seen).await;
}

async fn a_port_of_the_program_can_be_dialled(engine: &dyn Engine) {
    let mut guest = Guest::plain(engine, NODE).await;
    // The agent holds port 80 until the program wants it.
    let listen = "new Promise(done => net.createServer(c => c.pipe(c)).listen(80, () => done(1)))";
    guest.expect(listen, "1", &["Listen 80"]).await;
    let (mut from, mut to) = tokio::io::split(guest.process.dial(80).await.unwrap());
    let sent: Vec<u8> = (0..3_000_000_u32).map(|n| (n % 251) as u8).collect();
    let mut echoed = vec![0; sent.len()];
    tokio::try_join!(to.write_all(&sent), from.read_exact(&mut echoed)).unwrap();
    assert!(sent == echoed);
    assert!(guest.process.dial(81).await.is_err());
}

pub async fn a_fetch_keeps_what_it_writes(engine: &dyn Engine) {
    let cache = tempfile::tempdir().unwrap();
    fs::write(cache.path().join("wanted"), "list").unwrap();
    let registry = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = registry.local_addr().unwrap().port();
    tokio::spawn(async move {
        let mut client = registry.accept().await.unwrap().0;
        client.write_all(b"package").await.unwrap();
    });
    let shares = vec![share(cache.path(), "/srv/cache", ShareMode::Direct)];
    let spec = WorldSpec { shares, confinement: Confinement::Fetch, ..WorldSpec::default() };
    let get = format!("busybox nc 127.0.0.1 {port}");
    let script = format!("cd /srv/cache && mkdir -p a/b && cat wanted >a/b/c && {get} >>a/b/c");
    let guest = Guest::start(engine, &["sh", "-c", &script], spec, Limits::default()).await;
    assert_eq!(guest.process.wait().await, Exit::Code(0));

    let written = cache.path().join("a/b/c");
    let owner = |path| std::os::unix::fs::MetadataExt::uid(&fs::metadata(path).unwrap());
    assert_eq!(fs::read_to_string(&written).unwrap(), "listpackage");
    assert_eq!(owner(written), owner(guest.world.root().into()));
}

async fn a_missing_program_is_named(engine: &dyn Engine) {
    let world = World::build(&WorldSpec::default()).unwrap();
    let error =
        engine.start(&program(&["absent"]), &world, &Limits::default()).await.err().unwrap();
    assert!(error.to_string().starts_with("`absent` was not found in the sandbox"), "{error:#}");
}

async fn the_link_is_out_of_the_programs_reach(engine: &dyn Engine) {
    let mut guest = Guest::plain(engine, PYTHON).await;
    for (fd, flags) in [(0, "os.O_RDONLY"), (1, "os.O_WRONLY")] {
        let (answer, _) = guest.ask(&format!("os.open('/proc/1/fd/{fd}', {flags})")).await;
        assert!(answer.ends_with("Error"), "{answer}");
    }
}
