//! Private keys that libraries load, and their certificates.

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
/// The private half of the Ed25519 and P-256 keys. It is fixed, so that their certificates can be.
const SCALAR: &[u8; 32] = b"\x3d\x91\x0c\xe7\x58\xb2\x6f\x14\xa9\x43\xd8\x7b\x25\xce\x80\x5a\
    \xf3\x1e\x67\xbc\x09\x94\x4d\xe2\x36\xab\x70\xc5\x18\x8f\x52\xd9";
/// What goes in front of it: RFC 8410's PKCS #8 for Ed25519, and PKCS #8 for P-256.
const ED25519: &[u8] = b"\x30\x2e\x02\x01\x00\x30\x05\x06\x03\x2b\x65\x70\x04\x22\x04\x20";
const P256: &[u8] = b"\x30\x41\x02\x01\x00\x30\x13\x06\x07\x2a\x86\x48\xce\x3d\x02\x01\
    \x06\x08\x2a\x86\x48\xce\x3d\x03\x01\x07\x04\x27\x30\x25\x02\x01\x01\x04\x20";
/// What goes around it in RFC 5915's form for P-256.
const SEC1: [&[u8]; 2] =
    [b"\x30\x31\x02\x01\x01\x04\x20", b"\xa0\x0a\x06\x08\x2a\x86\x48\xce\x3d\x03\x01\x07"];
/// Self-signed, for `localhost`, from `openssl req -x509`.
const RSA_CERTIFICATE: &[u8] = include_bytes!("rsa-certificate.der");
const P256_CERTIFICATE: &[u8] = include_bytes!("p256-certificate.der");
const ED25519_CERTIFICATE: &[u8] = include_bytes!("ed25519-certificate.der");
/// What stands in front of an Ed25519 key in a certificate.
const ED25519_PUBLIC: &[u8] = b"\x06\x03\x2b\x65\x70\x03\x21\x00";
const WATCHED: usize = 20;

#[derive(Clone, Copy)]
enum Algorithm {
    Rsa,
    P256,
    Ed25519,
}

/// A key or a certificate in PEM's armour.
struct Block<'a> {
    label: &'a str,
    line_break: &'a str,
    /// As much as can be decoded.
    der: Vec<u8>,
}

impl<'a> Block<'a> {
    fn read(text: &'a str) -> Option<Self> {
        static BLOCK: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                r"(?s-u)^-----BEGIN ([A-Z ]+)-----((?:\s|\\+[rn])+)([A-Za-z0-9+/]{32}(?u:[^\x22':#]*))-----$",
            )
        });
        let (_, [label, line_break, body]) = BLOCK.captures(text)?.extract();
        let body = body.split('-').next()?.replace(line_break, "");
        let mut body: String =
            body.matches(|c: char| c.is_ascii_alphanumeric() || "+/".contains(c)).collect();
        body.truncate(body.len() / 4 * 4);
        Some(Self { label, line_break, der: STANDARD.decode(body).ok()? })
    }

    fn algorithm(&self) -> Option<Algorithm> {
        let has = |oid| holds(self.der.get(..24).unwrap_or(&self.der), oid);
        match self.label {
            "PRIVATE KEY" if has(&ED25519[7..12]) => Some(Algorithm::Ed25519),
            "PRIVATE KEY" if has(&P256[7..16]) => Some(Algorithm::P256),
            "EC PRIVATE KEY" => Some(Algorithm::P256),
            "PRIVATE KEY" | "RSA PRIVATE KEY" => Some(Algorithm::Rsa),
            _ => None,
        }
    }

    /// Bytes that the key's certificate has too, and the certificate of the key's decoy.
    fn certificate(&self) -> Option<(&[u8], &'static [u8])> {
        Some(match self.algorithm()? {
            // A part of the modulus, and the end of the public point.
            Algorithm::Rsa => (self.der.get(48..80)?, RSA_CERTIFICATE),
            Algorithm::P256 => (self.der.last_chunk::<24>()?, P256_CERTIFICATE),
            // Such a key is stored without its public half.
            Algorithm::Ed25519 => (ED25519_PUBLIC, ED25519_CERTIFICATE),
        })
    }
}

fn holds(bytes: &[u8], part: &[u8]) -> bool {
    bytes.windows(part.len()).any(|window| window == part)
}

/// `text` with a certificate that fits the decoy in place of each that fits one of the real `keys`.
/// `None` if it has none.
pub fn swap_certificates(text: &str, keys: &[String]) -> Option<String> {
    static CERTIFICATE: LazyLock<Regex> =
        LazyLock::new(|| pattern("-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----"));
    if keys.is_empty() || !CERTIFICATE.is_match(text) {
        return None;
    }
    let keys: Vec<_> = keys.iter().filter_map(|key| Block::read(key)).collect();
    let swap = |real: &str| {
        let real = Block::read(real)?;
        let mut pairs = keys.iter().filter_map(Block::certificate);
        let (_, fake) = pairs.find(|(public, _)| holds(&real.der, public))?;
        Some(armoured(real.label, fake, real.line_break, 0).text)
    };
    let swapped =
        CERTIFICATE.replace_all(text, |it: &Captures| swap(&it[0]).unwrap_or_else(|| it[0].into()));
    (swapped != text).then(|| swapped.into_owned())
}

/// A key of the same type, with the same line breaks, be they indented or escaped.
pub fn like(real: &str) -> Decoy {
    let generated = Block::read(real).and_then(|block| {
        let (der, secret_at) = match (block.label, block.algorithm()) {
            ("OPENSSH PRIVATE KEY", _) => (openssh(&mut Dice::new(real)), 218),
            ("RSA PRIVATE KEY", _) => (RSA[RSA_INNER..].to_vec(), 448),
            ("EC PRIVATE KEY", _) => ([SEC1[0], SCALAR, SEC1[1]].concat(), 12),
            (_, Some(Algorithm::Ed25519)) => ([ED25519, SCALAR].concat(), 24),
            (_, Some(Algorithm::P256)) => ([P256, SCALAR].concat(), 64),
            (_, Some(Algorithm::Rsa)) => (RSA.to_vec(), 448),
            (_, None) => return None,
        };
        Some(armoured(block.label, &der, block.line_break, secret_at))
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

pub fn rsa_key(line_break: &str) -> Decoy {
    armoured("PRIVATE KEY", RSA, line_break, 448)
}

/// The file of an OpenSSH key. Each `seed` gives another.
pub fn openssh_key(seed: &str) -> Decoy {
    let key = armoured("OPENSSH PRIVATE KEY", &openssh(&mut Dice::new(seed)), "\n", 218);
    Decoy { text: key.text + "\n", ..key }
}

/// `secret_at` is where, in the base64, private bytes lie on one line.
pub(super) fn armoured(label: &str, der: &[u8], line_break: &str, secret_at: usize) -> Decoy {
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
