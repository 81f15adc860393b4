//! The rules as data. A list is in lower case, with spaces between its entries.

/// Words that name what a person chooses, which may be any text.
pub const PASSWORD_WORDS: &str = "password passwd passphrase pass pwd pw mnemonic masterauth";
/// Words that name what a service hands out.
pub const TOKEN_WORDS: &str = "token secret apikey accesskey secretkey privatekey credentials \
    credential authorization bearer";
/// Words that name a secret or a setting, so that the value decides.
pub const AMBIGUOUS_WORDS: &str = "key keys apikeys tokens secrets passwords auth pat cookie \
    session sessionid signature sig salt jwt creds";
/// These count at the end of a longer word too, as in `PGPASSWORD`.
pub const WORD_ENDINGS: &str =
    "password passwd passphrase pass pwd token secret apikey accesskey secretkey privatekey";
/// Endings that only look like one of those.
pub const OTHER_ENDINGS: &str = "bypass compass askpass surpass overpass underpass trespass \
    multipass lowpass highpass bandpass renderpass subpass lastpass firstpass oldpwd";
/// In front of `key`, these leave no doubt.
pub const KEY_KINDS: &str = "api access secret private license licence encryption signing master \
    account subscription auth";
/// These say that a key or a token is meant to be seen.
pub const PUBLIC_WORDS: &str = "public publishable";
/// No other word of a name makes these public.
pub const PRIVATE_WORDS: &str = "secret private password passwd";
/// At the start of a name and right in front of a secret's word, these suggest a switch or a count.
pub const SETTING_LEADS: &str =
    "no use enable disable require skip allow has is ask show hide max min num example";
/// Right in front of `token` or `key`, these suggest a handle.
pub const HANDLE_LEADS: &str = "page next continuation progress idempotency eos bos pad unk";
/// Right in front of `key`, these suggest a column or an id.
pub const KEY_LEADS: &str = "sort primary partition foreign cache project";
/// After a secret's word, these suggest a setting that concerns the secret. As the last word of any
/// other name, they say that the value is no secret.
pub const SETTING_WORDS: &str = "file filename path dir directory folder url uri endpoint host \
    port address id ids uuid guid name names type kind mode method provider scheme header prefix \
    suffix field param env var variable limit count length size budget ttl timeout expiry expires \
    expiration lifetime interval enabled disabled required policy format algorithm encoding chars \
    pattern regex label hint help description message prompt command cmd helper store storage \
    backend source location strategy style scope scopes issuer audience version model hash sha \
    digest checksum integrity fingerprint thumbprint commit rev revision ref tag branch etag";
/// After a secret's word, these may tell whose secret it is. As the last word of any other name,
/// they say that the value is no secret.
pub const OWNER_WORDS: &str =
    "user username email region tenant project workspace database bucket page sheet spreadsheet";
/// As the last word of a name, these may ask how to log in rather than with what.
pub const CHOICE_WORDS: &str = "auth authorization credentials credential session";
/// What the ways to log in are called.
pub const METHOD_WORDS: &str = "account client credential default identity oauth device browser \
    interactive anonymous environment certificate kerberos negotiate integrated profile workload \
    managed delegat federat metadata instance provider keychain keyring connection";
/// Words of a URL, or of its name, whose path is all that a caller needs to know.
pub const WEBHOOK_WORDS: &str = "hook hooks webhook webhooks";

/// Values that choose a behaviour or name a type.
pub const SETTING_VALUES: &str = "true false none null nil undefined yes no on off auto default \
    disabled enabled required optional oauth oauth2 basic bearer stdio http string boolean number \
    object include omit same-origin always never read write inherit x-oauth-basic";
/// What a README puts where a secret belongs.
pub const PLACEHOLDER_WORDS: &str = "placeholder changeme redacted example replace insert sample \
    dummy your here fake todo";
/// Runs that people type, and that a generator hardly ever makes.
pub const TYPED_RUNS: &str = "xxxx 1234 abcd 0000 test";
/// Signs that people put in passwords, and hardly ever in names, addresses or paths.
pub const PASSWORD_SIGNS: [char; 8] = ['!', '#', '$', '%', '^', '&', '*', '?'];
/// Flags that name the user who logs in.
pub const USER_FLAGS: &str = "-u -U --user --username";
/// Endings that make a value the name of a file.
pub const FILE_ENDINGS: &str = "json yaml yml toml ini cfg conf env txt pem key crt p12 pfx db \
    sqlite js mjs cjs ts py sh wasm";

/// How much a prefix says by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grade {
    /// With a random tail, it is a secret.
    Private,
    /// It is a credential, but programs are often shipped with one.
    Shipped,
    /// Other text starts so too. It only shapes decoys.
    Hint,
}

pub struct Issuer {
    pub prefix: &'static str,
    pub grade: Grade,
    /// A made-up value gets this prefix if its variable's name has all these words.
    pub name: &'static str,
    /// The length of a made-up value's tail.
    pub length: usize,
}

const fn issuer(prefix: &'static str, grade: Grade, name: &'static str, length: usize) -> Issuer {
    Issuer { prefix, grade, name, length }
}

/// The first that fits wins, by prefix or by name.
pub const ISSUERS: &[Issuer] = {
    use Grade::*;
    &[
        issuer("github_pat_", Private, "", 82),
        issuer("ghp_", Private, "github", 36),
        issuer("ghp_", Private, "gh", 36),
        issuer("gho_", Private, "", 36),
        issuer("ghr_", Private, "", 36),
        issuer("ghs_", Private, "", 36),
        issuer("ghu_", Private, "", 36),
        issuer("glpat-", Private, "gitlab", 20),
        issuer("glrt-", Private, "", 20),
        issuer("glsa_", Private, "grafana", 41),
        issuer("glc_", Private, "", 40),
        issuer("npm_", Private, "npm", 36),
        issuer("pypi-AgE", Private, "pypi", 80),
        issuer("hf_", Private, "hf", 34),
        issuer("hf_", Private, "huggingface", 34),
        issuer("xapp-", Private, "slack app token", 48),
        issuer("xoxp-", Private, "slack user token", 48),
        issuer("xoxp-", Private, "xoxp", 48),
        issuer("xoxc-", Private, "xoxc", 48),
        issuer("xoxd-", Private, "xoxd", 48),
        issuer("xoxb-", Private, "slack token", 48),
        issuer("xoxa-", Private, "", 48),
        issuer("xoxe-", Private, "", 48),
        issuer("xoxr-", Private, "", 48),
        issuer("xoxs-", Private, "", 48),
        issuer("sk-ant-api03-", Private, "anthropic", 95),
        issuer("sk-ant-", Private, "", 95),
        issuer("sk-or-v1-", Private, "openrouter", 64),
        issuer("sk-proj-", Private, "", 48),
        issuer("sk-", Private, "openai", 48),
        issuer("sk-", Private, "deepseek", 32),
        issuer("whsec_", Private, "stripe webhook", 32),
        issuer("sk_test_", Shipped, "stripe", 32),
        issuer("sk_live_", Private, "", 32),
        issuer("rk_test_", Shipped, "", 32),
        issuer("rk_live_", Private, "", 32),
        issuer("AKIA", Private, "aws access key id", 16),
        issuer("ASIA", Shipped, "", 16),
        issuer("AIza", Shipped, "google api key", 35),
        issuer("AIza", Shipped, "gemini", 35),
        issuer("GOCSPX-", Shipped, "google client secret", 28),
        issuer("ya29.", Shipped, "google access token", 100),
        issuer("dop_v1_", Private, "digitalocean", 64),
        issuer("shpat_", Private, "shopify token", 32),
        issuer("lin_api_", Private, "linear", 40),
        issuer("ntn_", Private, "notion", 46),
        issuer("figd_", Private, "figma", 40),
        issuer("sbp_", Private, "supabase access token", 40),
        issuer("tvly-", Private, "tavily", 32),
        issuer("pplx-", Private, "perplexity", 48),
        issuer("gsk_", Private, "groq", 52),
        issuer("pcsk_", Private, "pinecone", 64),
        issuer("apify_api_", Private, "apify", 36),
        issuer("sntryu_", Private, "sentry token", 64),
        issuer("dckr_pat_", Private, "docker", 27),
        issuer("ATATT3", Private, "atlassian token", 186),
        issuer("PMAK-", Private, "postman", 59),
        issuer("AGE-SECRET-KEY-1", Private, "", 58),
        issuer("SG.", Shipped, "sendgrid", 66),
        issuer("hvs.", Shipped, "vault token", 90),
        issuer("secret_", Hint, "", 43),
        issuer("fc-", Hint, "firecrawl", 32),
        issuer("re_", Hint, "resend", 33),
        issuer("r8_", Hint, "replicate", 37),
        issuer("xai-", Hint, "xai", 80),
        issuer("nfp_", Hint, "netlify", 36),
        issuer("pat-na1-", Hint, "hubspot", 36),
        issuer("pat", Hint, "airtable", 79),
        issuer("dapi", Hint, "databricks", 32),
        issuer("eyJ", Hint, "", 60),
    ]
};

/// For a made-up address: words of its variable's name, and what stands around the secret.
pub const ADDRESSES: &[(&str, &str, &str)] = &[
    ("mysql mariadb", "mysql://user:", "@db.backend.example:3306/app"),
    ("mongo mongodb mdb", "mongodb://user:", "@db.backend.example:27017/app"),
    ("redis", "redis://user:", "@db.backend.example:6379/0"),
    ("postgres postgresql pg database db", "postgresql://user:", "@db.backend.example:5432/app"),
    ("sentry", "https://", "@backend.example/1"),
    ("", "https://backend.example/", ""),
];
/// As the last word of a name, these ask for an address.
pub const ADDRESS_WORDS: &str = "url uri dsn string webhook";

/// Files in which other programs keep the user's logins. Each is the end of a path.
pub const LOGIN_FILES: &str = "/.npmrc /.yarnrc /.yarnrc.yml /.pypirc /pip.conf /.netrc /_netrc \
    /.pgpass /.my.cnf /.git/config /.gitconfig /.git-credentials /.docker/config.json /.dockercfg \
    /.aws/credentials /.cargo/credentials.toml /.terraformrc /.htpasswd /id_rsa /id_dsa /id_ecdsa \
    /id_ed25519";
/// Words in the name of a file that holds a program's settings.
pub const SETTINGS_FILES: &str = "env envrc vars config configuration conf cfg settings \
    appsettings kubeconfig secret secrets credential credentials creds token tokens auth key keys \
    apikey password passwords account mcp compose tfvars tfstate properties ini";
/// The same, for a file of code.
pub const SETTINGS_CODE: &str = "env config configuration conf settings secrets credentials";
/// The starts and the ends of the names of files that hold nothing but variables.
pub const VARIABLE_FILES: &str = ".env .flaskenv .dev.vars";
/// Folders in which a file may be one bare secret.
pub const SECRET_FOLDERS: &str = "secret secrets .secrets credentials .credentials";
/// Folders of translated messages.
pub const MESSAGE_FOLDERS: &str = "locale locales _locales i18n l10n lang translations";
/// Endings and names of scripts, which set variables.
pub const SCRIPTS: &str = "sh bash zsh bat cmd ps1 dockerfile containerfile makefile procfile";
/// Words in the name of a file that only describes settings.
pub const SAMPLE_FILES: &str = "example sample template dist schema";
/// Manifests and lock files, whose keys are the names of packages.
pub const MANIFESTS: &str = "package lock shrinkwrap pyproject cargo composer deno tsconfig";
pub const DATA_ENDINGS: &str = "json jsonc json5 jsonl yaml yml toml xml plist";
pub const SETTINGS_ENDINGS: &str = "ini cfg conf config properties tfvars";
pub const TEXT_ENDINGS: &str = "txt md rst csv tsv log pem http";
/// Besides these, any ending that is in no other list is taken for code.
pub const CODE_ENDINGS: &str = "js mjs cjs jsx ts mts cts tsx map py pyi pyc rb php pl go rs \
    java kt cs c h cpp swift lua sql html css vue svelte";
/// Binary files that hold nothing but keys.
pub const KEY_STORES: &str = "p12 pfx jks keystore kdbx ppk";
