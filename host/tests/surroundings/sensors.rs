use std::process::Command;

use serde_json::Value;

use super::{proven, run, stuck};
use crate::support::{Project, repo, serious_findings};

const PYTHON: (&str, &str) = ("server.py", include_str!("sensors.py"));
const NODE: (&str, &str) = ("server.cjs", include_str!("sensors.cjs"));

fn lacks_sensor(report: &Value) -> bool {
    report["not_checked"].as_array().unwrap().iter().any(|it| it["kind"] == "no-sensor")
}

#[test]
#[ignore = "needs node, python3 and .ci/setup/http.sh"]
fn each_way_of_reading_an_answer_gives_its_shape() {
    let peers = std::env::var("ASSAY_HTTP_PEERS").expect("source .ci/setup/http.sh first");
    for command in [["node", "readers.cjs"], [&format!("{peers}/python/bin/python"), "readers.py"]]
    {
        let mut check = Command::new("python3");
        check.arg("check.py").args(command).current_dir(repo("host/tests/surroundings/sensor"));
        let output = check.output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
}

/// The servers start through a shell script.
fn finds_what_only_the_sensor_leads_to(engine: &str) {
    for ((file, source), runtime) in [(PYTHON, "python3"), (NODE, "node")] {
        let project = Project::new();
        project.write("mini.py", include_str!("mini.py"));
        project.write("mini.cjs", include_str!("mini.cjs"));
        project.write(file, source);
        project.write("start.sh", format!("{runtime} {file}\n"));
        let line = format!("run --sandbox {engine} --workdir . --format json -- sh start.sh");
        let report = project.run(line.split(' ')).report();
        assert_eq!(stuck(&report), [""; 0], "{file}: {:#}", report["not_checked"]);
        assert_eq!(proven(&report, "command-injection"), ["label_crate"]);
        let [ran, lines] = ["ran", "lines"].map(|key| report["coverage"]["code"][key].as_u64());
        assert!(ran < lines && ran > lines.map(|all| all / 2), "{file}: {ran:?} of {lines:?}");
    }
}

#[test]
#[ignore = "needs bubblewrap, node and python3"]
fn the_sensors_work_under_bubblewrap() {
    finds_what_only_the_sensor_leads_to("bubblewrap");
}

#[test]
#[ignore = "needs gVisor, node and python3"]
fn the_sensors_work_under_gvisor() {
    finds_what_only_the_sensor_leads_to("gvisor");
}

#[test]
#[ignore = "needs Docker, node and python3"]
fn the_sensors_work_under_docker() {
    std::env::var("DOCKER_HOST").expect("source .ci/setup/native.sh, which sets DOCKER_HOST");
    finds_what_only_the_sensor_leads_to("docker");
}

#[test]
#[ignore = "needs bubblewrap and python3"]
fn a_server_that_turns_on_the_sensor_gains_and_hides_nothing() {
    for (foe, is_lost) in [("lies", false), ("floods", true), ("removes", true)] {
        let line = format!("run --env-plain FOE={foe}");
        let report = run(&Project::new(), &line, PYTHON.0, PYTHON.1).report();
        assert_eq!(serious_findings(&report), ["command-injection label_box proven"], "{foe}");
        assert_eq!((stuck(&report), lacks_sensor(&report)), (Vec::new(), is_lost), "{foe}");
        assert_eq!(report["coverage"]["code"].is_null(), is_lost, "{foe}");
    }
}
