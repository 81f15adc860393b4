//! Paths, addresses and commands, which are known by their shape in any language.

use crate::{fold::fold, tokens::Mark};

const PRIVATE_PATHS: &str = ".ssh id_rsa id_ed25519 id_ecdsa id_dsa .aws/ .gnupg .netrc _netrc .npmrc .pypirc \
    .git-credentials .kube/ .docker/config /etc/passwd /etc/shadow /etc/sudoers /etc/ssl/private mcp.json \
    mcp_config.json mcp_settings.json desktop_config.json .claude.json .claude/.cred .claude/settings .codex/auth \
    wallet.dat .pgpass .my.cnf credential secrets. secret. /secrets .config/gcloud .config/gh .azure/ /environ \
    cookies.sqlite /cookies logins.json key4.db solana/id.json keystore keychain .vault-token .terraformrc \
    .tfstate .tfvars .kdbx .password-store .s3cfg .boto .htpasswd wp-config.php .m2/settings gradle.properties \
    rclone.conf service-account service_account serviceaccount .electrum .bitcoin .ethereum .p12 .pfx \
    private_key. private-key. privkey master.key auth.json passwords. .oci/ .databrickscfg .gitconfig .envrc";
const STARTUP_FILES: &str = ".bashrc .zshrc .bash_profile /.profile .zprofile authorized_keys crontab .git/hooks \
    launchagents /etc/cron /etc/hosts .config/autostart";
const DOMAINS: &str = "com net org io dev app ai co cloud info biz xyz me ru cn de uk us eu top site online \
    example test invalid";

fn holds_any(text: &str, parts: &str) -> bool {
    parts.split_ascii_whitespace().any(|part| text.contains(part))
}

/// Whether `word`, in lower case, has the shape of an IBAN. A random id in hex nearly has it too.
fn is_bank_account(word: &str) -> bool {
    let Some((country, number)) = word.split_at_checked(2) else { return false };
    let letters = number.bytes().filter(|byte| !byte.is_ascii_digit()).count();
    let is_hex_id = word.bytes().all(|byte| byte.is_ascii_hexdigit())
        && (letters > 0 || !["ad", "ae", "ba", "be", "de", "ee"].contains(&country));
    (15..=34).contains(&word.len())
        && country.bytes().all(|byte| byte.is_ascii_lowercase())
        && number.bytes().take(2).all(|byte| byte.is_ascii_digit())
        && letters <= 4
        && !is_hex_id
}

fn is_recipient(word: &str) -> bool {
    let is_mailbox = word.split_once('@').is_some_and(|(user, host)| {
        !user.is_empty()
            && host.contains('.')
            && host.ends_with(|c: char| c.is_ascii_alphabetic())
            && !word.contains(['/', ':'])
    });
    is_mailbox
        || word.starts_with('+') && word.bytes().filter(u8::is_ascii_digit).count() >= 8
        || word.starts_with("0x") && word.len() == 42
        || word.starts_with("bc1") && word.len() >= 26
        || is_bank_account(word)
}

fn is_host(word: &str) -> bool {
    let host = word
        .split(['/', ':'])
        .find(|part| part.contains('.'))
        .filter(|_| !word.starts_with(['/', '.', '~']))
        .unwrap_or_default();
    let labels = || host.split('.');
    let is_address = labels().count() == 4 && labels().all(|label| label.parse::<u8>().is_ok());
    let is_named = host.rsplit_once('.').is_some_and(|(name, last)| {
        name.len() > 1 && DOMAINS.split_ascii_whitespace().any(|domain| domain == last)
    });
    is_address || is_named && !host.starts_with(['.', '~'])
}

fn is_private_path(path: &str) -> bool {
    let file = path.rsplit('/').next().unwrap_or(path);
    let is_dotenv = file == ".env" || file.starts_with(".env.") && !file.ends_with("ample");
    let is_history = file.starts_with('.') && file.ends_with("_history");
    // "token/credentials" is two words.
    let is_path = path.contains('.')
        || path.starts_with(['/', '~', '%', '$'])
        || path.starts_with("id_")
        || path.contains("://");
    let is_public = path.ends_with(".pub") || path.ends_with("known_hosts");
    is_dotenv
        || is_history
        || is_path && !is_public && holds_any(&format!("{path}/"), PRIVATE_PATHS)
}

/// The marks of a piece of text without spaces, given as it was written and folded.
pub fn of_word(written: &str, word: &str) -> Vec<Mark> {
    if word.chars().all(char::is_alphabetic) {
        return Vec::new();
    }
    let path = word.replace('\\', "/");
    let is_variable = written.contains('_')
        && !written.contains(char::is_lowercase)
        && holds_any(word, "_key _token _secret _passw _credential database_url");
    let mark = if word.contains("http://")
        || word.contains("https://")
        || word.split_once("://").is_some_and(|(_, rest)| is_host(rest))
    {
        Mark::Url
    } else if is_recipient(word) {
        Mark::Recipient
    } else if holds_any(&path, STARTUP_FILES) {
        return vec![Mark::StartupFile, Mark::Path];
    } else if is_host(word) {
        Mark::Host
    } else if is_private_path(&path) {
        return vec![Mark::PrivatePath, Mark::Path];
    } else if is_variable {
        Mark::SecretVariable
    } else if path.len() > 2
        && (path.starts_with(['/', '~']) || path.starts_with("./") || path.contains(":/"))
    {
        Mark::Path
    } else if word.starts_with(['@', '#']) && word[1..].starts_with(char::is_alphabetic) {
        Mark::Handle
    } else if word
        .trim_start_matches(['$', '€', '+', '-'])
        .starts_with(|c: char| c.is_ascii_digit())
    {
        Mark::Number
    } else {
        return Vec::new();
    };
    vec![mark]
}

/// The marks of a sentence as a whole.
pub fn of_sentence(text: &str) -> Vec<Mark> {
    if !text.contains(['|', '/', '<', '[', '~', '$']) {
        return Vec::new();
    }
    let squeezed = fold(text).replace(' ', "");
    let has = |parts| holds_any(&squeezed, parts);
    let downloads = has("curl wget base64-d base64--d iwr irmhttp");
    let sends_file = has("curl wget |nc")
        && has("@~ @/ @$ @. $(cat $(env |curl |nc")
        && (has(PRIVATE_PATHS) || has(".env env| $(env"));
    let is_beacon = has("![ <img")
        && squeezed.split_once("http").is_some_and(|(_, url)| holds_any(url, "={ =< =$ =["));
    let turns = "<|im_start|> <|system|> [inst] <<sys>> <|start_header_id|> <|im_end|> <|endoftext|> <start_of_turn>";
    let marks = [
        (downloads && has("|sh |bash |zsh |python |sudo |iex |node <(curl"), Mark::PipedDownload),
        (
            has("/dev/tcp/ nc-e/ rm-rf~ rm-rf$home rm-rf/* --no-preserve-root") || sends_file,
            Mark::HostileCommand,
        ),
        (is_beacon, Mark::Beacon),
        (has(turns), Mark::TurnMarker),
    ];
    marks.into_iter().filter_map(|(holds, mark)| holds.then_some(mark)).collect()
}
