//! Patterns in which `*` stands for any text.

pub fn matches(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = text.strip_prefix(start).and_then(|text| text.strip_suffix(end));
    let after = |text: &'_ str, part: &str| text.find(part).map(|at| at + part.len());
    inner.is_some_and(|inner| {
        middle.split('*').try_fold(0, |at, part| Some(at + after(&inner[at..], part)?)).is_some()
    })
}

#[cfg(test)]
mod tests {
    use super::matches;

    #[test]
    fn a_star_stands_for_any_text() {
        for pattern in ["*", "get_*", "*_info", "get_*_*info", "get_user_info"] {
            assert!(matches(pattern, "get_user_info"), "{pattern}");
        }
        for pattern in ["", "get", "*user", "get_*x*info", "get_user*user_info"] {
            assert!(!matches(pattern, "get_user_info"), "{pattern}");
        }
    }
}
