//! This crate's parsers, for `evals/fuzz`.

use crate::{
    Context, decoy, decoy_for_value, find, find_in_file, find_in_words, hosts_in, prefix_asked_for,
    rewrite, scramble, swap_certificates,
};

pub fn parse(text: &str) {
    for context in [Context::Output, Context::Code, Context::Setup, Context::Text, Context::Data] {
        rewrite(text, &find(text, context), |_, real| decoy(real).text);
    }
    for name in [".env", ".netrc", ".pgpass", "token", "keys.csv"] {
        let scrambled = rewrite(text, &find_in_file(name, text), |_, real| scramble(real));
        assert_eq!(scrambled.lines().count(), text.lines().count(), "findings keep their line");
    }
    let words: Vec<String> = text.split(' ').map(Into::into).collect();
    let words = [&["sh".into(), "-c".into(), text.into()], &words[..]].concat();
    for (word, found) in words.iter().zip(find_in_words(&words)) {
        rewrite(word, &found, |_, real| decoy(real).text);
    }
    assert!(!decoy_for_value(text, true).1.is_empty(), "a secret has a part to look for");
    decoy_for_value(text, false);
    swap_certificates(text, &[text.into()]);
    hosts_in(text);
    prefix_asked_for(text);
}
