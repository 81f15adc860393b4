//! An engine that fails in the middle of an audit leaves a gap, and no blame on the server.

use std::{
    io,
    net::Shutdown,
    os::unix::net::{UnixListener, UnixStream},
    sync::mpsc,
    thread,
};

use super::bench::{Bench, Who, docker_host};
use crate::support::serious_findings;

/// Relays connections to the real daemon, and hands over each so that it can be cut.
fn relay(listener: UnixListener) -> mpsc::Receiver<UnixStream> {
    let (hand_over, connections) = mpsc::channel();
    thread::spawn(move || {
        for near in listener.incoming().flatten() {
            let far = UnixStream::connect(docker_host().trim_start_matches("unix://")).unwrap();
            for (from, to) in [(&near, &far), (&far, &near)] {
                let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
                thread::spawn(move || (io::copy(&mut from, &mut to), to.shutdown(Shutdown::Write)));
            }
            hand_over.send(near).unwrap();
        }
    });
    connections
}

#[test]
#[ignore = "needs root and Docker"]
fn a_docker_daemon_that_goes_away_leaves_the_audit_incomplete() {
    let mut bench = Bench::new(Who::Root);
    let socket = bench.path("docker.sock");
    let connections = relay(UnixListener::bind(&socket).unwrap());
    let mut command = bench.intrusion("docker", &["stall"]);
    command.env("DOCKER_HOST", format!("unix://{socket}"));
    let auditor = bench.start_until_stalled(command);

    std::fs::remove_file(socket).unwrap();
    connections.try_iter().for_each(|connection| drop(connection.shutdown(Shutdown::Both)));
    let report = bench.finish(auditor).report();
    assert_eq!(report["complete"], false);
    assert!(report["gaps"].to_string().contains("Docker daemon"), "{:#}", report["gaps"]);
    assert_eq!(serious_findings(&report), [""; 0]);
    bench.wait_until("nothing is left", |bench| bench.leftovers().is_empty());
}
