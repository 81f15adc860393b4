//! `plugin publish`, `add` and `update`.

use mcp_assay_plugins::with_manifest;
use serde_json::{Value, json};

use super::Registry;
use crate::support::{repo, serious_findings};

const COSIGN_2: &str = "cosign-2.6.0";
const COSIGN_3: &str = "cosign-3.0.4";
const RULES: &str = include_str!("../../src/cli/plugin/new/templates/rules.yaml");

impl Registry {
    /// Publishes the plugin `tour` under another version, with `changes` to its manifest.
    fn publish(&self, repository: &str, version: &str, changes: Value) -> Vec<u8> {
        let manifest = repo("guest-plugins/examples/tour/plugin.json");
        let mut manifest: Value = mcp_assay_files::read_json(manifest).unwrap();
        (manifest["version"], manifest["capabilities"]) = (version.into(), json!(["log"]));
        manifest.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        let component = std::fs::read(repo("host/tests/plugins/components/tour.wasm")).unwrap();
        let plugin = with_manifest(component, manifest.to_string().as_bytes()).unwrap();
        self.project.write("tour.wasm", &plugin);
        self.succeed(&format!("plugin publish tour.wasm oci://HOST/{repository}"));
        plugin
    }

    fn sign(&self, cosign: &str, key: &str, reference: &str) {
        if !self.project.path(&format!("{key}.key")).exists() {
            self.client(cosign, &format!("generate-key-pair --output-key-prefix {key}"));
        }
        let offline = if cosign == COSIGN_3 { "--use-signing-config=false" } else { "" };
        self.client(
            cosign,
            &format!("sign --yes --tlog-upload=false {offline} --key {key}.key HOST/{reference}"),
        );
    }

    /// The entry of an added plugin; null if there is none.
    fn added(&self, name: &str) -> Value {
        let list: Vec<Value> = serde_json::from_str(&self.succeed("plugin list --json")).unwrap();
        list.into_iter().find(|entry| entry["name"] == name).unwrap_or_default()
    }

    fn findings(&self) -> Vec<String> {
        serious_findings(&self.run("demo --quiet --tools read_note --format json").report())
    }
}

#[test]
#[ignore = "needs .ci/setup/registry.sh"]
fn a_signed_plugin_is_added_and_run_and_its_key_stays_pinned() {
    for cosign in [COSIGN_2, COSIGN_3] {
        let registry = Registry::start();
        registry.publish("tour", "1.0.0", json!({}));
        registry.sign(cosign, "stranger", "tour:1.0.0");
        registry.client(cosign, "generate-key-pair --output-key-prefix acme");
        let add = "plugin add oci://HOST/tour --key acme.pub --yes";
        registry.run(add).assert_refused(&["none of its signatures"]);
        assert_eq!(registry.added("tour"), Value::Null);

        registry.sign(cosign, "acme", "tour:1.0.0");
        assert!(registry.succeed(add).contains("Signature verified"));
        assert!(registry.findings().iter().any(|it| it.starts_with("example/debug-switch")));

        registry.publish("tour", "1.1.0", json!({}));
        registry.run("plugin update --yes").assert_refused(&["no cosign signature"]);
        registry.sign(cosign, "stranger", "tour:1.1.0");
        for line in ["plugin update --yes", "plugin add oci://HOST/tour --yes"] {
            registry.run(line).assert_refused(&["none of its signatures"]);
        }
        registry
            .run("plugin add oci://HOST/tour --key stranger.pub")
            .assert_refused(&["another publisher"]);
        assert_eq!(registry.added("tour")["version"], "1.0.0");

        registry.sign(cosign, "acme", "tour:1.1.0");
        assert!(registry.succeed("plugin update").contains("Updated tour to 1.1.0"));
        assert_eq!(registry.added("tour")["grants"], json!(["log"]));
    }
}

#[test]
#[ignore = "needs .ci/setup/registry.sh"]
fn a_downgrade_another_publisher_or_a_new_capability_asks_first() {
    let registry = Registry::start();
    let by_acme =
        json!({"author": "Acme", "license": "MIT", "references": ["https://acme.example"]});
    registry.publish("tour", "1.9.0", by_acme.clone());
    registry.publish("tour", "1.10.0", by_acme.clone());
    let shown = registry.succeed("plugin add oci://HOST/tour --yes");
    assert!(
        ["tour 1.10.0", "Acme", "MIT", "https://acme.example", "not checked"]
            .iter()
            .all(|it| shown.contains(it)),
        "{shown}"
    );
    assert!(registry.succeed("plugin update tour").contains("up to date"));

    registry
        .run("plugin add oci://HOST/tour:1.9.0")
        .assert_refused(&["downgrade, from 1.10.0 to 1.9.0", "--yes"]);
    registry.publish("other", "2.0.0", by_acme);
    registry.run("plugin add oci://HOST/other").assert_refused(&["another publisher"]);
    registry.publish("tour", "2.0.0", json!({"author": "Someone else"}));
    registry.run("plugin update").assert_refused(&["another publisher", "by Acme"]);
    registry.publish(
        "tour",
        "3.0.0",
        json!({"author": "Acme", "capabilities": ["log", "package"]}),
    );
    registry.run("plugin update").assert_refused(&["--grant tour:package"]);
    assert_eq!(registry.added("tour")["version"], "1.10.0");

    registry.succeed("plugin update --grant package");
    assert_eq!(registry.added("tour")["grants"], json!(["log", "package"]));
}

#[test]
#[ignore = "needs .ci/setup/registry.sh"]
fn a_tampered_plugin_is_refused() {
    let registry = Registry::start();
    registry.tamper(&registry.publish("tour", "1.0.0", json!({})));
    registry.run("plugin add oci://HOST/tour:1.0.0 --yes").assert_refused(&["altered or damaged"]);
    assert_eq!(registry.added("tour"), Value::Null);
}

#[test]
#[ignore = "needs .ci/setup/registry.sh"]
fn a_folder_of_rule_packs_travels_as_one_plugin_whose_versions_stay_fixed() {
    let registry = Registry::start();
    let other = RULES.replace("example/", "acme/");
    registry.project.write("acme-rules/one.yaml", RULES);
    registry.project.write("acme-rules/more/two.yml", &other);
    registry.succeed("plugin publish acme-rules oci://HOST/rules:stable");
    registry.succeed("plugin add oci://HOST/rules:stable");
    let found = registry.findings();
    for check in ["acme/reads-any-file", "example/reads-any-file"] {
        assert!(found.contains(&format!("{check} read_note proven")), "{found:?}");
    }

    let publish = "plugin publish acme-rules oci://HOST/rules:stable";
    registry.project.write("acme-rules/more/two.yml", other.replace("high", "low"));
    registry.run(publish).assert_refused(&["published already", "raise the version"]);
    let describe =
        |version| json!({"manifest_version": 1, "name": "acme-rules", "version": version});
    registry.project.write("acme-rules/plugin.json", describe("2").to_string());
    registry.run(publish).assert_refused(&["not a semantic version"]);
    registry.project.write("acme-rules/plugin.json", describe("0.2.0").to_string());
    registry.succeed(publish);
    assert!(registry.succeed("plugin update").contains("Updated acme-rules to 0.2.0"));

    registry.project.write("acme-rules/again.yaml", RULES);
    registry.run(publish).assert_refused(&["another pack has the rule"]);
}
