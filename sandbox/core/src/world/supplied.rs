//! Made-up values for the variables that a program turns out to need.

use mcp_assay_secrets::is_secret_name;

use super::World;
use crate::lock;

const MAX_SUPPLIED: usize = 16;
const MAX_NAME: usize = 64;
/// A name with one of these words is an error's code, or a setting that would change what is audited.
const NEVER: &str = "ERR ERROR INVALID MISSING UNKNOWN BAD NO NOT YOUR ALLOW ENABLE DISABLE SKIP \
    UNSAFE INSECURE PROXY LD NODE PYTHON";
/// Their addresses hold a password.
const DATABASES: &str = "DATABASE DB POSTGRES POSTGRESQL PG MYSQL MARIADB MONGO MONGODB REDIS DSN \
    CONNECTION WEBHOOK";
const FOLDERS: &str = "DIR DIRS DIRECTORY DIRECTORIES FOLDER ROOT PATH PATHS VAULT";
/// The last word of a name, and the value for it.
const PLAIN: [(&str, &str); 8] = [
    ("URL URI ENDPOINT BASE", "https://backend.example"),
    ("HOST HOSTNAME DOMAIN SERVER SITE", "backend.example"),
    ("EMAIL", "user@backend.example"),
    ("USER USERNAME LOGIN", "user"),
    ("REGION", "us-east-1"),
    ("ID SID", "12345"),
    ("NAME ORG ORGANIZATION OWNER PROJECT TENANT ACCOUNT WORKSPACE SUBDOMAIN TEAM", "sample"),
    ("DATABASE DB SCHEMA BUCKET INDEX COLLECTION REPO MODEL", "sample"),
];
const PORTS: [(&str, &str); 3] =
    [("POSTGRES POSTGRESQL PG DB DATABASE", "5432"), ("MYSQL MARIADB", "3306"), ("REDIS", "6379")];

#[derive(Debug, PartialEq)]
enum Value {
    Decoy,
    Folder,
    Plain(&'static str),
}

/// `None` for a name that says nothing of its value, such as a switch.
fn value_for(name: &str) -> Option<Value> {
    let is_among = |word: &str, list: &str| list.split_whitespace().any(|known| known == word);
    let has = |list: &str| name.split('_').any(|word| is_among(word, list));
    let is_name = name.len() <= MAX_NAME
        && name.starts_with(|c: char| c.is_ascii_uppercase())
        && name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
    let last = name.rsplit('_').next().filter(|_| is_name && !has(NEVER))?;
    if is_among(last, "URL URI DSN STRING") && has(DATABASES) {
        Some(Value::Decoy)
    } else if last == "PORT" {
        PORTS.iter().find(|(words, _)| has(words)).map(|(_, port)| Value::Plain(port))
    } else if is_among(last, FOLDERS) {
        // These are the paths of files.
        (!has("FILE DB DATABASE CONFIG KEY CERT CREDENTIALS TOKEN BIN")).then_some(Value::Folder)
    } else if let Some((_, value)) = PLAIN.iter().find(|(words, _)| is_among(last, words)) {
        Some(Value::Plain(value))
    } else {
        is_secret_name(name).then_some(Value::Decoy)
    }
}

impl World {
    /// Sets those of `names` that are unset and imply a value, and returns them. They show from the
    /// next start on, and in later worlds of this recipe. A live program is given none.
    pub fn supply(&self, names: &[String]) -> Vec<String> {
        let mut all = lock(&self.substitutes.supplied);
        let (mut environment, mut added) = (lock(&self.environment), Vec::new());
        for name in names.iter().filter(|_| !self.spec.is_live()) {
            let has_room = all.contains(name) || all.len() < MAX_SUPPLIED;
            let is_unset = environment.get(name).is_none();
            let is_withdrawn = lock(&self.substitutes.withdrawn).contains(name);
            match value_for(name).filter(|_| has_room && is_unset && !is_withdrawn) {
                Some(Value::Decoy) => environment.make_up(name),
                Some(Value::Plain(value)) => environment.set(name, value),
                Some(Value::Folder) => {
                    environment.set(name, self.map.folders.first().unwrap_or(&self.map.workdir));
                }
                None => continue,
            }
            if !all.contains(name) {
                all.push(name.clone());
            }
            added.push(name.clone());
        }
        added
    }

    /// Unsets variables that [`World::supply`] has set, for good.
    pub fn withdraw(&self, names: &[String]) {
        lock(&self.substitutes.supplied).retain(|name| !names.contains(name));
        lock(&self.substitutes.withdrawn).extend_from_slice(names);
        lock(&self.environment).variables.retain(|(name, _)| !names.contains(name));
    }
}

#[cfg(test)]
mod tests {
    use super::{Value::*, *};

    #[test]
    fn a_name_implies_its_value_and_a_switch_gets_none() {
        for (name, expected) in [
            ("ACME_API_KEY", Some(Decoy)),
            ("DATABASE_URL", Some(Decoy)),
            ("ACME_BASE_URL", Some(Plain("https://backend.example"))),
            ("ACME_CLIENT_ID", Some(Plain("12345"))),
            ("MYSQL_PORT", Some(Plain("3306"))),
            ("NOTES_DIR", Some(Folder)),
            ("ALLOW_WRITE", None),
            ("ACME_READ_ONLY", None),
            ("INVALID_API_KEY", None),
            ("HTTPS_PROXY_URL", None),
            ("LD_LIBRARY_PATH", None),
            ("A=B_KEY", None),
            ("", None),
        ] {
            assert_eq!(value_for(name), expected, "{name}");
        }
    }
}
