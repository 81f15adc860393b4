use super::*;

const READ: Reach = Reach::AnyFile { seen: None, base: None, writes: false };
const WRITE: Reach = Reach::AnyFile { seen: None, base: None, writes: true };

fn lines(policy: &Policy, reach: &Reach) -> Vec<u32> {
    policy.allowing(reach).iter().map(|grant| grant.line).collect()
}

fn error(text: &str, name: &str) -> String {
    format!("{:#}", Policy::parse(text, name, "a.wasm", None).unwrap_err())
}

#[test]
fn a_folder_is_wide_if_it_holds_a_home_its_keys_or_the_system() {
    let is_wide = |path| Folder::new(path, path, false).is_wide();
    for path in [
        "/",
        "/**",
        "/home",
        "/home/kim",
        "/Users/kim/",
        "/Users/kim/**",
        "/home/*/notes",
        "~",
        "${HOME}/.ssh",
        "/home/kim/.config/app",
        "C:\\Users\\kim",
        "C:\\",
        "/etc",
        "/etc/ssl",
        "/var",
        "",
        ".",
        "../..",
        "/data/..",
        "${DATA}",
        "/home/kim/notes/..",
        "/home/kim/${X}",
        "/mnt/c",
        "/mnt/c/Users/kim",
        "/var/home/kim",
        "c:\\users\\kim",
    ] {
        assert!(is_wide(path), "{path}");
    }
    for path in
        ["/data", "/tmp", "/var/log", "/home/kim/notes", "~/Documents/**", "work/agent", "/etcd"]
    {
        assert!(!is_wide(path), "{path}");
    }
}

#[test]
fn a_file_in_the_home_is_held_whatever_the_user_is_called() {
    let holds = |folder, path| Folder::new(folder, "/data", false).holds(path);
    assert!(
        holds("/Users/kim", "~/.aws/credentials") && holds("/home/kim/.aws", "~/.aws/credentials")
    );
    assert!(!holds("/home/kim/.ssh", "~/.aws/credentials") && !holds("/etc", "~/.aws/credentials"));
    assert!(holds("/srv/a", "/data/b") && !holds("/srv/a", "/data-private/b"));
}

#[test]
fn hosts_are_internal_if_they_can_be_on_this_machine_or_its_network() {
    for text in [
        "*",
        "*://*:*",
        "https://*",
        "localhost",
        "http://127.0.0.1:3000",
        "::1",
        "[::1]:80",
        "0.0.0.0/0",
        "*://127.0.0.0/8:*",
        "127.*",
        "db",
        "*.internal",
        "api.*",
        "*.a.example",
        "https://{{ host }}",
        "${HOSTS:-*}",
    ] {
        assert!(Hosts::parse(text).has_internal(), "{text}");
    }
    for text in
        ["a.example", "https://a.example/", "*://a.example:*", "192.0.2.0/24", "http://self"]
    {
        assert!(!Hosts::parse(text).has_internal(), "{text}");
    }
}

#[test]
fn a_domain_is_allowed_if_any_host_below_it_is() {
    let overlap = |text| Hosts::parse(text).overlap("spy.example");
    for text in ["spy.example", "https://IN.spy.example:8443", "*.spy.example", "*.example", "*"] {
        assert!(overlap(text), "{text}");
    }
    for text in ["notspy.example", "example", "*.a.example", "192.0.2.1"] {
        assert!(!overlap(text), "{text}");
    }
}

#[test]
fn a_wassette_policy_gives_the_line_of_each_grant() {
    let text = "version: '1.0'\npermissions:\n  storage:\n    allow:\n    # not fs:///\n\
        \x20   - {uri: 'fs:///data', access: [read, write]}\n    - uri: fs:///\n      access: [read]\n\
        \x20 network:\n    allow:\n    - host: api.a.example\n    deny:\n    - host: b.example\n\
        \x20 environment:\n    allow: [{key: A_TOKEN}]\n";
    let policy = Policy::parse(text, "policy.yaml", "", None).unwrap();
    assert_eq!([lines(&policy, &READ), lines(&policy, &WRITE)], [vec![7], vec![]]);
    assert_eq!(lines(&policy, &Reach::Domain("a.example".into())), [11]);
    assert_eq!(lines(&policy, &Reach::Variable("A_TOKEN".into())), [15]);
    assert!(lines(&policy, &Reach::InternalHost).is_empty() && policy.notes[0].contains("deny"));
    assert!(Policy::parse("permissions:\n", "p.yaml", "", None).unwrap().grants.is_empty());
}

#[test]
fn a_file_that_would_be_misread_is_refused() {
    assert!(error("permissions:\n  netwrok: {}\n", "p.yaml").contains("p.yaml:2"));
    assert!(
        error("permissions: {storage: {allow: [{uri: /a, access: []}]}}", "p.yaml")
            .contains("fs://")
    );
    assert!(error("name: a\n", "p.yaml").contains("this is no policy"));
    assert!(error("spin_manifest_version = \"1\"", "spin.toml").contains("spin doctor"));
    let two = r#"{"plugins": {"b": {"url": "file:///b.wasm"}, "c": {"url": "file:///c.wasm"}}}"#;
    assert!(error(two, "config.json").contains("none of its plugins"));
}

#[test]
fn a_hyper_mcp_plugin_has_only_its_own_grants() {
    let text = r#"{"plugins": {
        "open": {"url": "oci://r.example/open:1", "runtime_config": {"allowed_hosts": ["*"]}},
        "notes": {"url": "oci://r.example/notes-plugin:1", "runtime_config": {
            "allowed_paths": ["/home/kim:/data"],
            "env_vars": {"KEY": "${KEY}", "MODE": "fast"}}}}}"#;
    let read = |server| Policy::parse(text, "config.json", server, None).unwrap();
    assert_eq!(lines(&read("oci://r.example/open:1"), &Reach::InternalHost), [2]);
    for server in ["oci://r.example/notes-plugin:2", "out/notes.wasm"] {
        let policy = read(server);
        assert_eq!(
            [lines(&policy, &WRITE), lines(&policy, &Reach::InternalHost)],
            [vec![4], vec![]]
        );
        assert_eq!(
            Vec::from_iter(policy.settings.into_iter().map(|it| it.value)),
            [None, Some("fast".into())]
        );
    }
}

#[test]
fn a_spin_application_is_its_mcp_component() {
    let text = r#"spin_manifest_version = 2
        application = { name = "notes" }
        variables = { host = { default = "a.example" }, key = { required = true, secret = true } }
        trigger.http = [{ route = "/...", component = "site" }, { route = "/api/mcp/...", component = "mcp" }]
        [component.site]
        source = "site.wasm"
        allowed_outbound_hosts = ["*://*:*"]
        [component.mcp]
        source = "mcp.wasm"
        allowed_outbound_hosts = ["https://{{ host }}"]
        files = [{ source = "notes", destination = "/" }]
        variables = { api_key = "{{ key }}", base = "https://{{host}}/v1" }"#;
    let app = spin::App::parse(text, "spin.toml", None).unwrap();
    assert_eq!(app.route.as_deref(), Some("/api/mcp"));
    assert_eq!(lines(&app.policy, &Reach::Domain("a.example".into())), [10]);
    let outside = Reach::AnyFile { seen: Some("/srv/a".into()), base: None, writes: false };
    assert!(
        lines(&app.policy, &Reach::InternalHost).is_empty()
            && lines(&app.policy, &outside).is_empty()
    );
    let setting = |name: &str, value: Option<&str>| Setting {
        name: name.into(),
        value: value.map(Into::into),
    };
    assert_eq!(
        app.policy.settings,
        [setting("API_KEY", None), setting("BASE", Some("https://a.example/v1"))]
    );

    let site = spin::App::parse(text, "spin.toml", Some("/mcp")).unwrap();
    assert_eq!(lines(&site.policy, &Reach::InternalHost), [7]);
}

#[test]
fn a_tool_that_leaves_its_folder_gets_to_every_other_grant() {
    let reach = Reach::AnyFile { seen: None, base: Some("/srv/notes".into()), writes: false };
    for (folder, gets_through) in
        [("/srv/notes", false), ("/srv/notes/old", false), ("/srv", true), ("/mail", true)]
    {
        let text = format!(
            "permissions: {{storage: {{allow: [{{uri: 'fs://{folder}', access: [read]}}]}}}}"
        );
        let policy = Policy::parse(&text, "policy.yaml", "", None).unwrap();
        assert_eq!(!policy.allowing(&reach).is_empty(), gets_through, "{folder}");
    }
}

#[test]
fn a_route_is_not_guessed_among_several() {
    let route = |routes: [&str; 2]| {
        let triggers =
            routes.map(|it| format!("{{route = '{it}', component = {{source = 'a.wasm'}}}}"));
        let text = format!(
            "spin_manifest_version = 2\napplication.name = 'a'\ntrigger.http = [{}]",
            triggers.join(",")
        );
        spin::App::parse(&text, "spin.toml", None).ok().map(|app| app.route.unwrap())
    };
    assert_eq!(route(["/.well-known/mcp", "/mcp"]).as_deref(), Some("/mcp"));
    assert_eq!(route(["/a/mcp", "/b/mcp"]), None);
}
