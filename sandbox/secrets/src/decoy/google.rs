//! The key file of a Google service account.

use std::sync::LazyLock;

use super::{Decoy, Dice, keys::armoured, rsa};

/// Where Google's libraries look for one, below the home folder.
pub const GOOGLE_KEY_FILE: &str = ".config/gcloud/application_default_credentials.json";

/// One that Google's libraries load and sign with. Every world has one, so its key is new in each
/// process.
pub fn service_account() -> Decoy {
    static KEY: LazyLock<Vec<u8>> = LazyLock::new(|| rsa::generate(&mut Dice::new("google")));
    let key = armoured("PRIVATE KEY", &KEY, "\\n", 256);
    let text = format!(
        r#"{{"type": "service_account", "project_id": "sample", "private_key_id": "sample", "private_key": "{}\n", "client_email": "sample@sample.example", "client_id": "1", "token_uri": "https://oauth2.googleapis.com/token"}}"#,
        key.text
    );
    Decoy { text, ..key }
}
