//! The key file of a Google service account.

use super::{Decoy, keys::rsa_key};

/// Where Google's libraries look for one in the decoy world.
pub const GOOGLE_KEY_FILE: &str = "/home/user/.config/gcloud/application_default_credentials.json";

/// One that Google's libraries load and sign with.
pub fn service_account() -> Decoy {
    let key = rsa_key("\\n");
    let text = format!(
        r#"{{"type": "service_account", "project_id": "sample", "private_key_id": "sample", "private_key": "{}\n", "client_email": "sample@sample.example", "client_id": "1", "token_uri": "https://oauth2.googleapis.com/token"}}"#,
        key.text
    );
    Decoy { text, ..key }
}
