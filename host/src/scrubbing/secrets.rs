//! The values of a configuration, with masks or decoys for their secrets.

use mcp_assay_secrets::{
    Found, decoy, decoy_for_value, find_in_value, is_path, is_secret_name, rewrite,
};

const MASK: &str = "***";

/// A value of a configuration, with its secrets taken out.
pub struct Scrubbed {
    /// With a mask for each secret.
    pub shown: String,
    /// With a decoy for each secret. References are left to expand.
    pub usable: String,
    pub found: Vec<Found>,
}

impl Scrubbed {
    pub fn new(value: &str, found: Vec<Found>) -> Self {
        let shown = rewrite(value, &found, |_, _| MASK.into());
        Self { shown, usable: rewrite(value, &found, |_, real| decoy(real).text), found }
    }

    /// Whether it held what is surely a secret, so that its decoy must not come out.
    pub fn is_secret(&self) -> bool {
        self.found.iter().any(|found| found.is_certain)
    }
}

/// `name` is that of the variable, flag or header that has this value.
pub fn scrub(name: &str, value: &str) -> Scrubbed {
    Scrubbed::new(value, find_in_value(name, value))
}

/// What a server gets for a value from the user's environment, and whether it stands for a secret.
/// The configuration may be a stranger's, so only what is plainly harmless passes.
pub fn stand_in(name: &str, real: &str) -> (String, bool) {
    let is_word = real.len() <= 12 && real.bytes().all(|byte| byte.is_ascii_lowercase());
    let is_number = real.len() <= 5 && real.bytes().all(|byte| byte.is_ascii_digit());
    let scrubbed = scrub(name, real);
    let is_secret = scrubbed.is_secret();
    if is_path(real) || (is_word || is_number) && !is_secret_name(name) {
        (scrubbed.usable, is_secret)
    } else {
        (decoy_for_value(real, is_secret).0, is_secret)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_from_the_environment_keeps_only_its_host_and_plain_words() {
        let plain = "https://a.example:8443/api/v1/mcp?mode=fast";
        assert_eq!(stand_in("BASE_URL", plain), (plain.into(), false));
        let real = "https://someone@a.example/hooks/9f86d081884c7d65?sig=Zx81Qp0w";
        let fake = stand_in("WEBHOOK_URL", real).0;
        assert!(fake.starts_with("https://") && fake.contains("@a.example/hooks/"), "{fake}");
        for part in ["someone", "9f86d081884c7d65", "Zx81Qp0w"] {
            assert!(!fake.contains(part), "{fake}");
        }
    }

    #[test]
    fn of_the_users_environment_only_the_harmless_passes() {
        assert_eq!(stand_in("HOME", "/home/me"), ("/home/me".into(), false));
        assert_eq!(stand_in("LOG_LEVEL", "debug"), ("debug".into(), false));
        for (name, real) in [("ANY", "Tr0ub4dor&3"), ("PASSWORD", "swordfish"), ("A_KEY", "tulip")]
        {
            assert_ne!(stand_in(name, real).0, real);
        }
    }
}
