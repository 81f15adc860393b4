//! Fresh secrets for the world's own decoys.

use mcp_assay_secrets::{Decoy, openssh_key};

const ALPHANUMERIC: &[u8] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";

pub(crate) fn alphanumeric(length: usize) -> String {
    (0..length).map(|_| pick(ALPHANUMERIC)).collect()
}

/// Survives a change of case, as in a host name.
pub(crate) fn word() -> String {
    (0..28).map(|_| pick(b"abcdefghijklmnopqrstuvwxyz0123456789")).collect()
}

pub(super) fn aws_key_id() -> String {
    format!("AKIA{}", alphanumeric(16).to_uppercase())
}

/// An OpenSSH private key file.
pub(super) fn private_key() -> Decoy {
    openssh_key(&word())
}

fn pick(alphabet: &[u8]) -> char {
    alphabet[rand::random_range(0..alphabet.len())].into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_holds_its_secret_on_one_line() {
        let key = private_key();
        assert!(key.text.contains(&key.watched) && key.text.contains("\nb3BlbnNzaC1rZXktdjEA"));
        assert_ne!(key.watched, private_key().watched);
    }
}
