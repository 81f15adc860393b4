//! An RSA key that no other run has. It protects nothing, so it is as short as signers allow.

use num_bigint::BigUint;

use super::Dice;

const PRIME_BYTES: usize = 64;
const EXPONENT: u32 = 65537;
/// The algorithm identifier `rsaEncryption`.
const ALGORITHM: &[u8] = b"\x30\x0d\x06\x09\x2a\x86\x48\x86\xf7\x0d\x01\x01\x01\x05\x00";
const INTEGER: u8 = 2;
const OCTETS: u8 = 4;
const SEQUENCE: u8 = 0x30;

/// In PKCS #8.
pub(super) fn generate(dice: &mut Dice) -> Vec<u8> {
    let (zero, e) = (BigUint::ZERO, BigUint::from(EXPONENT));
    loop {
        let (p, q) = (prime(dice), prime(dice));
        let (p_less, q_less) = (&p - 1_u32, &q - 1_u32);
        let Some((d, inverse)) = e.modinv(&(&p_less * &q_less)).zip(q.modinv(&p)) else { continue };
        let parts = [&zero, &(&p * &q), &e, &d, &p, &q, &(&d % p_less), &(&d % q_less), &inverse];
        let key = element(SEQUENCE, &parts.map(integer).concat());
        return element(SEQUENCE, &[&integer(&zero), ALGORITHM, &element(OCTETS, &key)].concat());
    }
}

/// A random number of this size that passes Fermat's test is prime, all but certainly.
fn prime(dice: &mut Dice) -> BigUint {
    let mut bytes = dice.bytes::<PRIME_BYTES>();
    bytes[0] |= 0xc0;
    bytes[PRIME_BYTES - 1] |= 1;
    let (mut number, two) = (BigUint::from_bytes_be(&bytes), BigUint::from(2_u32));
    while (3..500_u32).step_by(2).any(|factor| &number % factor == BigUint::ZERO)
        || two.modpow(&number, &number) != two
    {
        number += 2_u32;
    }
    number
}

fn integer(number: &BigUint) -> Vec<u8> {
    let bytes = number.to_bytes_be();
    let sign: &[u8] = if bytes[0] >= 0x80 { &[0] } else { &[] };
    element(INTEGER, &[sign, &bytes].concat())
}

fn element(tag: u8, content: &[u8]) -> Vec<u8> {
    let head = match (content.len() as u16).to_be_bytes() {
        [0, low @ ..0x80] => vec![tag, low],
        [0, low] => vec![tag, 0x81, low],
        [high, low] => vec![tag, 0x82, high, low],
    };
    [&head, content].concat()
}
