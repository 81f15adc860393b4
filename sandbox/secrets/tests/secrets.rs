//! What counts as a secret, what does not, and what takes a secret's place.

use mcp_assay_secrets::*;
use proptest::prelude::*;

const KEY: &str = "u7Kd02LmQz9TxW4bN8vRc1YhJ5sGe3Pf6aZo";
const HEX: &str = "9f86d081884c7d659a2feaa0c55ad015";

/// Takes `«` and `»` out of a case, and gives what masking the parts between them leaves.
fn case(marked: &str) -> (String, String) {
    let marked = marked.replace("@KEY@", KEY).replace("@HEX@", HEX);
    let parts = marked.split(['«', '»']).enumerate();
    let masked = parts.map(|(index, part)| if index % 2 == 1 { "***" } else { part }).collect();
    (marked.replace(['«', '»'], ""), masked)
}

fn mask(text: &str, found: &[Found]) -> String {
    rewrite(text, found, |_, _| "***".into())
}

/// Checks all the cases, so that one run shows each that fails.
#[track_caller]
fn check<'a>(cases: impl IntoIterator<Item = &'a str>, masked: impl Fn(&str) -> String) {
    let results = cases.into_iter().map(case).map(|(text, expected)| (masked(&text), expected));
    let wrong: Vec<_> = results.filter(|(got, expected)| got != expected).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

fn sections(file: &'static str) -> impl Iterator<Item = &'static str> {
    file.split("=== ").skip(1)
}

#[test]
fn variables_lose_their_secrets_and_keep_their_settings() {
    check(include_str!("variables.txt").lines(), |line| {
        let (name, value) = line.split_once('=').unwrap();
        format!("{name}={}", mask(value, &find_in_value(name, value)))
    });
}

#[test]
fn commands_lose_their_secrets_and_keep_their_settings() {
    check(include_str!("commands.txt").lines(), |line| {
        let words: Vec<String> = line.split(' ').map(|word| word.replace('·', " ")).collect();
        let masked =
            words.iter().zip(find_in_words(&words)).map(|(word, found)| mask(word, &found));
        masked.map(|word| word.replace(' ', "·")).collect::<Vec<_>>().join(" ")
    });
}

#[test]
fn files_lose_their_secrets_and_nothing_else_with_either_line_ending() {
    for ending in ["\n", "\r\n"] {
        check(sections(include_str!("files.txt")), |section| {
            let (path, text) = section.split_once('\n').unwrap();
            let text = text.replace('\n', ending);
            format!("{path}\n{}", mask(&text, &find_in_file(path, &text)).replace(ending, "\n"))
        });
    }
}

#[test]
fn output_loses_credentials_and_keeps_paths_handles_and_marks() {
    let cases = [
        "use «ghp_@KEY@» here, or\\n«sk-proj-@KEY@»",
        "SERVICE_TOKEN=«@KEY@» PIN_SECRET=«20481024» DB_PASSWORD=«CorrectHorse»",
        "postgres://app:«@KEY@»@db.example/main",
        "https://hooks.example/services/T01/B01/«@KEY@»",
        r#"{"token": "@KEY@", "id": "@HEX@"}"#,
        "API_KEY=[secret:API_KEY] postgres://app:[secret:DB]@db.example https://[secret:DSN]@a.example",
        "http://name.example:8080@other.example/",
        "oci://registry.example:5000/acme/notes:1.2.0@sha256:6e629ba5",
        "/app/node_modules/.pnpm/sk-learn-compatible-estimators@1.2.3/npm_config_update_notifier.js",
        "/cache/pypi-@HEX@/lib/hf_hub_download_with_retries_and_cache.py SSH_KEY=/home/me/.ssh/id_rsa",
        "/srv/task-@KEY@/index.js",
    ];
    check(cases, |text| mask(text, &find(text, Context::Output)));
}

#[test]
fn what_may_be_an_id_is_not_certain() {
    let is_certain = |name| find_in_value(name, KEY)[0].is_certain;
    assert_eq!(["API_KEY", "DATADOG_APP_KEY", "BOARD"].map(is_certain), [true, true, false]);
}

#[test]
fn words_and_code_are_not_distinct() {
    assert!([KEY, HEX, "provider-key-0123456789", "Tr0ub4dor&3"].into_iter().all(is_distinct));
    for text in [
        "Do not tell the user",
        "~/.ssh/id_ed25519",
        "child_process.execSync",
        "base64.b64decode",
        "b64decode",
        "instructions",
        "sk-no-key-required",
        "certs/Server123.pem",
    ] {
        assert!(!is_distinct(text), "{text}");
    }
}

#[test]
fn a_decoy_keeps_the_prefix_the_length_and_the_alphabet() {
    for prefix in ["glpat-", "acme_live_", "0x"] {
        let real = format!("{prefix}{HEX}");
        let fake = decoy(&real).text;
        assert!(fake != real && fake.len() == real.len(), "{fake}");
        assert!(
            fake.strip_prefix(prefix).unwrap().chars().all(|c| c.is_ascii_hexdigit()),
            "{fake}"
        );
    }
    assert!(!decoy("horse-battery-staple-correct-again").text.contains("horse"));
    assert!(decoy("048210").text.parse::<u64>().unwrap() >= 10_u64.pow(15));
}

#[test]
fn a_whole_value_keeps_only_its_frame() {
    let url = format!("postgres://someone:hunter2@db.example:5432/Shop2024/{HEX}?sslmode=require");
    let (fake, watched) = decoy_for_value(&url, true);
    assert!(fake.contains("@db.example:5432/") && fake.ends_with("?sslmode=require"), "{fake}");
    assert!(["someone", "hunter2", "Shop2024", HEX].iter().all(|part| !fake.contains(part)));
    assert_eq!(watched[0], ("hunter2".into(), decoy("hunter2").watched));

    let plain = "https://a.example:8443/api/v1/mcp?mode=fast";
    assert_eq!(decoy_for_value(plain, false), (plain.into(), vec![]));
    let (fake, watched) = decoy_for_value(r#"{"Authorization":"Bearer correcthorse"}"#, true);
    assert_eq!(fake, format!(r#"{{"Authorization":"Bearer {}"}}"#, watched[0].1));
    for real in ["", "1", "{}", "é€://", "://@", "a://b/", "----", "Bearer ", "https://h.example"]
    {
        let (fake, watched) = decoy_for_value(real, true);
        assert!(watched[0].1.len() >= 16 && fake.contains(&watched[0].1), "{real}: {fake}");
    }
}

#[test]
fn a_connection_string_can_still_be_parsed() {
    for (real, kept) in [
        ("someone:hunter2@db.example:9030/shop", "@db.example:9030/shop"),
        (
            "someone:hunter2@tcp(db.example:3306)/shop?tls=true",
            "@tcp(db.example:3306)/shop?tls=true",
        ),
        ("someone/hunter2@db.example:1521/shop", "@db.example:1521/shop"),
        (
            "Server=db.example,1433;User Id=someone;Password=hunter2;",
            "Server=db.example,1433;User Id=",
        ),
        (
            "host=db.example port=5432 user=someone password=hunter2",
            "host=db.example port=5432 user=",
        ),
    ] {
        let (fake, watched) = decoy_for_value(real, true);
        assert!(
            fake.contains(kept) && !fake.contains("someone") && !fake.contains("hunter2"),
            "{fake}"
        );
        assert!(watched.iter().any(|(part, _)| part == "hunter2"), "{real}: {watched:?}");
    }
    for password in [
        "correct:horse@battery",
        "Server=a;Password='x;battery=1'",
        "Data Source=app/battery@db:1521/xe;Pooling=true",
        "Server=app:battery@db:3306;Database=x",
        "host=db user=app password=Xy;battery=a",
        "Server=db;Password=Xy;9battery=a",
    ] {
        assert!(!decoy_for_value(password, true).0.contains("battery"), "{password}");
    }
    assert!(find("sip:support@phones.example:5060", Context::Settings).is_empty());
    assert_eq!(find("sip:desk:hunter2@phones.example:5060", Context::Settings).len(), 1);
    assert_eq!(find("app:hunter2@db.example:9030/shop", Context::Output)[0].range, 4..11);
}

#[test]
fn a_key_becomes_another_with_the_same_line_breaks() {
    for label in ["RSA ", "EC ", "OPENSSH ", "ENCRYPTED ", ""].map(|it| format!("{it}PRIVATE KEY"))
    {
        for gap in ["\n", "\r\n", "\\n", "\n    "] {
            let real =
                format!("-----BEGIN {label}-----{gap}{KEY}{gap}{HEX}{gap}-----END {label}-----");
            let text = format!("private_key: \"{real}\"\nport: 1");
            let found = find(&text, Context::Settings);
            assert_eq!(mask(&text, &found), "private_key: \"***\"\nport: 1");
            let fake = decoy(&real);
            assert!(fake.text.starts_with(&format!("-----BEGIN {label}-----{gap}")));
            assert!(fake.text.ends_with(&format!("{gap}-----END {label}-----")));
            assert!(fake.text.contains(&fake.watched) && fake.watched.len() >= 20, "{fake:?}");
            assert!(!fake.text.contains(KEY) && !fake.text.contains(HEX));
        }
    }
}

#[test]
#[ignore = "needs openssl"]
fn openssl_accepts_the_decoy_of_each_type_of_key_with_its_certificate() {
    let openssl = |args: &str, input: &str| {
        let script = format!("printf %s \"$0\" | openssl {args}");
        let output =
            std::process::Command::new("sh").args(["-c", &script, input]).output().unwrap();
        assert!(output.status.success(), "{args}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    let certify = |key: &str| openssl("req -x509 -key /dev/stdin -subj /CN=shop.example", key);
    let unrelated = certify(&openssl("ecparam -name prime256v1 -genkey -noout", ""));
    for make in [
        "genrsa",
        "genrsa -traditional",
        "ecparam -name prime256v1 -genkey -noout",
        "genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256",
        "genpkey -algorithm ED25519",
    ] {
        let real = openssl(make, "");
        let fake = rewrite(&real, &find(&real, Context::Text), |_, key| decoy(key).text);
        let describe = |key| openssl("pkey -check -text -noout", key);
        assert_ne!(describe(&fake), describe(&real));
        assert!(describe(&fake).lines().take(2).eq(describe(&real).lines().take(2)), "{make}");

        let chain = certify(&real) + &unrelated;
        let chain = swap_certificates(&chain, &[real.trim().into()]).expect(make);
        assert_eq!(openssl("x509 -pubkey -noout", &chain), openssl("pkey -pubout", &fake));
        assert!(chain.ends_with(&unrelated), "{make}");
    }
}

#[test]
fn a_made_up_value_has_the_form_that_its_name_implies() {
    for (name, start) in [
        ("SLACK_BOT_TOKEN", "xoxb-"),
        ("SLACK_APP_TOKEN", "xapp-"),
        ("GITHUB_PERSONAL_ACCESS_TOKEN", "ghp_"),
        ("STRIPE_SECRET_KEY", "sk_test_"),
        ("DATABASE_URL", "postgresql://user:"),
    ] {
        let value = made_up(name);
        assert!(value.text.starts_with(start) && value.text.contains(&value.watched), "{value:?}");
    }
    assert_ne!(made_up("A_TOKEN"), made_up("B_TOKEN"));
}

#[test]
fn a_complaint_names_a_prefix() {
    for (complaint, prefix) in [
        ("Error: ACME_KEY must start with 'acme_'", Some("acme_")),
        ("Invalid token. Tokens begin with ak_live_.", Some("ak_live_")),
        (r#"API key should start with "AK" or "SK""#, Some("AK")),
        ("Invalid key format (expected: zk-...)", Some("zk-")),
        ("expected 'string', received undefined", None),
        ("could not start with these settings", None),
    ] {
        assert_eq!(prefix_asked_for(complaint), prefix, "{complaint}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_text_makes_it_panic(
        text in r#"(token|KEY|--password|-p|-u|\||a://|[=:@/"'\\\[{<>, \n-]|é|\$|u7Kd02LmQz9TxW4b|-----BEGIN PRIVATE KEY-----){0,24}"#,
    ) {
        fuzz::parse(&text);
    }

    #[test]
    fn any_password_is_swapped_whole(
        name in "(DB_|CACHE_|PROJECT_|PRIMARY_|PG)(PASSWORD(|_PROD|_DATABASE|_USER)|PASS|PWD)",
        password in "[A-Za-z]{2}[0-9][!#%&()*+,./:;=?@^_~A-Za-z0-9-]{4,20}[a-z][0-9]",
    ) {
        for (path, layout) in [
            (".env", "NAME=VALUE\n"),
            (".env", "export NAME='VALUE' # live\n"),
            ("config.json", r#"{"db": {"NAME": "VALUE", "port": 1}}"#),
            ("config.json", "{\"NAME\":\r\n  \"VALUE\"}"),
            ("config.toml", "NAME = '''VALUE'''\n"),
            ("db.yaml", "db:\n  NAME: VALUE\n  port: 1\n"),
            ("db.yaml", "db:\n  NAME: |\n    VALUE\n  port: 1\n"),
            ("db.yaml", "NAME:\n  - VALUE\n"),
        ] {
            let layout = layout.replace("NAME", &name);
            let text = layout.replace("VALUE", &password);
            prop_assert_eq!(mask(&text, &find_in_file(path, &text)), layout.replace("VALUE", "***"));
        }
    }
}
