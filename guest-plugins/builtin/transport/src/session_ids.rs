//! How hard it is to guess one session id from others.

/// An upper bound on the bits that differ between ids that were made one after another.
pub fn varying_bits(ids: &[&str]) -> u32 {
    let length = ids.iter().map(|id| id.len()).max().unwrap_or(0);
    let column = |at: usize| ids.iter().map(move |id| id.as_bytes().get(at).copied());
    let varying: Vec<usize> =
        (0..length).filter(|at| column(*at).min() != column(*at).max()).collect();
    let letters: Vec<u8> = varying.iter().flat_map(|at| column(*at).flatten()).collect();
    let all = |is_in_class: fn(&u8) -> bool| letters.iter().all(is_in_class);
    let tenths_per_letter = if all(u8::is_ascii_digit) {
        33
    } else if all(u8::is_ascii_hexdigit) {
        40
    } else if all(|letter| !letter.is_ascii_uppercase()) {
        52
    } else {
        60
    };
    varying.len() as u32 * tenths_per_letter / 10
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counters_and_clocks_vary_little_however_long_they_are() {
        for ids in [
            ["same", "same", "same"],
            ["9", "10", "11"],
            ["session-1767225600017", "session-1767225600121", "session-1767225600304"],
            [
                "5c1d7a10-e1f2-11f0-8000-0242ac110002",
                "5c1e3d62-e1f2-11f0-8000-0242ac110002",
                "5c1f00b4-e1f2-11f0-8000-0242ac110002",
            ],
        ] {
            assert!(varying_bits(&ids) < 32, "{ids:?}");
        }
    }

    #[test]
    fn random_ids_vary_much_under_any_prefix() {
        for ids in [
            [
                "/message?id=0b6e52c4-97d1-4f3a-8c25-6ae0d1b7f493",
                "/message?id=e37a9d08-4c6b-41e7-b9f0-23c58e4a0d61",
                "/message?id=71c0f4ab-d825-4a9c-a17e-f09b367c52e8",
            ],
            ["Vq3_kT9xLm0aZr7B", "c8Hn-2WpYe5sDu1K", "M4gRj6bXo_QiF0tw"],
        ] {
            assert!(varying_bits(&ids) > 90, "{ids:?}");
        }
    }
}
