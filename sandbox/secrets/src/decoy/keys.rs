//! Private keys that libraries load.

use std::sync::LazyLock;

use base64::{Engine, engine::general_purpose::STANDARD};
use regex::{Captures, Regex};

use super::{Decoy, Dice, scrambled};
use crate::find::pattern;

/// An RSA key in PKCS #8 that protects nothing. Libraries check its primes, and finding fresh ones
/// would hold up every start.
const RSA: &[u8] = include_bytes!("rsa.der");
/// Where the PKCS #1 key starts in it.
const RSA_INNER: usize = 26;
/// What goes in front of 32 random bytes: RFC 8410's PKCS #8 for Ed25519, and PKCS #8 for P-256.
const ED25519: &[u8] = b"\x30\x2e\x02\x01\x00\x30\x05\x06\x03\x2b\x65\x70\x04\x22\x04\x20";
const P256: &[u8] = b"\x30\x41\x02\x01\x00\x30\x13\x06\x07\x2a\x86\x48\xce\x3d\x02\x01\
    \x06\x08\x2a\x86\x48\xce\x3d\x03\x01\x07\x04\x27\x30\x25\x02\x01\x01\x04\x20";
/// What goes around them in RFC 5915's form for P-256.
const SEC1: [&[u8]; 2] =
    [b"\x30\x31\x02\x01\x01\x04\x20", b"\xa0\x0a\x06\x08\x2a\x86\x48\xce\x3d\x03\x01\x07"];
const WATCHED: usize = 20;

/// A key of the same type, with the same line breaks, be they indented or escaped.
pub fn like(real: &str) -> Decoy {
    static BLOCK: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?s-u)^-----BEGIN ([A-Z ]+)-----((?:\s|\\+[rn])+)([A-Za-z0-9+/]{32})(?u:[^\x22':#]*)-----$",
        )
    });
    let mut dice = Dice::new(real);
    let generated = BLOCK.captures(real).and_then(|block| {
        let head = STANDARD.decode(&block[3]).ok()?;
        let has = |oid: &[u8]| head.windows(oid.len()).any(|window| window == oid);
        let (der, secret_at) = match &block[1] {
            "OPENSSH PRIVATE KEY" => (openssh(&mut dice), 218),
            "RSA PRIVATE KEY" => (RSA[RSA_INNER..].to_vec(), 448),
            "EC PRIVATE KEY" => ([SEC1[0], &scalar(&mut dice), SEC1[1]].concat(), 12),
            "PRIVATE KEY" if has(&ED25519[7..12]) => ([ED25519, &scalar(&mut dice)].concat(), 24),
            "PRIVATE KEY" if has(&P256[7..16]) => ([P256, &scalar(&mut dice)].concat(), 64),
            "PRIVATE KEY" => (RSA.to_vec(), 448),
            _ => return None,
        };
        Some(armoured(&block[1], &der, &block[2], secret_at))
    });
    generated.unwrap_or_else(|| {
        let text = scramble(real);
        let runs = text.split(|c: char| !c.is_ascii_alphanumeric());
        let longest = runs.max_by_key(|run| run.len()).unwrap_or_default();
        // Its first letter may belong to an escaped line break.
        Decoy { watched: longest.get(1..).unwrap_or_default().into(), text }
    })
}

/// The block with another body, which no library would load.
pub fn scramble(real: &str) -> String {
    static PART: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(-----[A-Z0-9 ]+-----|\\+[rn]|[A-Za-z-]+: )|[A-Za-z0-9]+"));
    let mut dice = Dice::new(real);
    let swap = |part: &Captures| match part.get(1) {
        Some(kept) => kept.as_str().to_owned(),
        None => scrambled(&part[0], &mut dice),
    };
    PART.replace_all(real, swap).into_owned()
}

/// The file of an OpenSSH key. Each `seed` gives another.
pub fn openssh_key(seed: &str) -> Decoy {
    let key = armoured("OPENSSH PRIVATE KEY", &openssh(&mut Dice::new(seed)), "\n", 218);
    Decoy { text: key.text + "\n", ..key }
}

/// `secret_at` is where, in the base64, private bytes lie on one line.
fn armoured(label: &str, der: &[u8], line_break: &str, secret_at: usize) -> Decoy {
    let body = STANDARD.encode(der);
    let (width, length) = if label.starts_with("OPENSSH") { (70, 32) } else { (64, WATCHED) };
    let lines: Vec<_> = body.as_bytes().chunks(width).map(String::from_utf8_lossy).collect();
    let lines = lines.join(line_break);
    Decoy {
        text: format!(
            "-----BEGIN {label}-----{line_break}{lines}{line_break}-----END {label}-----"
        ),
        watched: body[secret_at..secret_at + length].into(),
    }
}

/// Below the order of P-256.
fn scalar(dice: &mut Dice) -> [u8; 32] {
    let mut bytes = dice.bytes();
    bytes[0] &= 0x7f;
    bytes
}

fn openssh(dice: &mut Dice) -> Vec<u8> {
    let field = |bytes: &[u8]| [&(bytes.len() as u32).to_be_bytes(), bytes].concat();
    loop {
        let (seed, public, check) = (dice.bytes::<32>(), dice.bytes::<32>(), dice.bytes::<4>());
        let public_part = [field(b"ssh-ed25519"), field(&public)].concat();
        let pair = field(&[seed, public].concat());
        let private_part =
            [&check[..], &check, &public_part, &pair, &field(b"user"), &[1]].concat();
        let header = [&b"openssh-key-v1\0"[..], &field(b"none"), &field(b"none"), &field(b"")];
        let keys = [&1_u32.to_be_bytes()[..], &field(&public_part), &field(&private_part)];
        let key = [header.concat(), keys.concat()].concat();
        // These characters encode the seed. Without signs, they read the same in any quoting.
        if STANDARD.encode(&key)[218..250].chars().all(|c| c.is_ascii_alphanumeric()) {
            return key;
        }
    }
}
