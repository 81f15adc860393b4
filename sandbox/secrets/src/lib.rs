//! Tells secrets from settings, and makes decoys in their shape.
//!
//! A value is a secret by its name (`API_KEY`), by its place (a URL's password) or by its look (an
//! issuer's prefix, a key block, randomness). What may be either counts as a secret, but not as a
//! [certain](Found::is_certain) one, so that nobody is accused of leaking an id.
//!
//! ```
//! use mcp_assay_secrets::{decoy, find_in_value, rewrite};
//!
//! let url = "postgres://app:hunter2@db.example/shop";
//! let found = find_in_value("DATABASE_URL", url);
//! assert_eq!(rewrite(url, &found, |_, _| "***".into()), "postgres://app:***@db.example/shop");
//! assert_eq!(decoy("hunter2"), decoy("hunter2"));
//! ```

mod decoy;
mod files;
mod find;
#[doc(hidden)]
pub mod fuzz;
mod rules;

pub use decoy::{
    Decoy, GOOGLE_KEY_FILE, decoy, decoy_for_value, made_up, openssh_key, prefix_asked_for,
    scramble, service_account, swap_certificates, with_prefix,
};
pub use files::{FileKind, find_in_file, holds_variables, is_private_text};
pub use find::{Context, Found, find, find_in_value, find_in_words, hosts_in, rewrite};
pub use rules::{
    has_placeholder, is_credential_name, is_distinct, is_generated, is_key_like, is_path,
    is_private_token, is_secret_name, is_setting, is_unusual,
};
