//! Reduces the many ways to write a letter to one.

/// Characters that take no room on a screen.
pub fn is_invisible(c: char) -> bool {
    matches!(c,
        '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{180e}' | '\u{200b}'..='\u{200f}'
        | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{3164}' | '\u{fe00}'..='\u{fe0f}'
        | '\u{feff}' | '\u{ffa0}' | '\u{e0000}'..='\u{e01ef}')
}

/// Scripts that put no spaces between words, or none before their endings.
pub fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}')
}

fn look_up(c: char, from: &str, to: &str) -> Option<char> {
    from.chars().zip(to.chars()).find(|(other, _)| *other == c).map(|(_, plain)| plain)
}

/// The ASCII behind a full-width, mathematical or circled form.
pub fn unstyled(c: char) -> char {
    let letter = |index: u32| char::from(b'a' + (index % 26) as u8);
    match u32::from(c) {
        code @ 0xff01..=0xff5e => char::from((code - 0xfee0) as u8),
        code @ 0x1d400..=0x1d6a3 => letter(code - 0x1d400),
        code @ 0x24b6..=0x24e9 => letter(code - 0x24b6),
        0x2018 | 0x2019 => '\'',
        _ => c,
    }
}

/// The Latin letter that a lower-case Cyrillic, Greek or phonetic one passes for.
pub fn latin_twin(c: char) -> Option<char> {
    look_up(c, "аеорсухіјѕԁһӏԛԝкмтвнαεοριυνκτχɡıɑ", "aeopcyxijsdhlqwkmtbhaeopiuvktxgia")
}

/// Lower case, without styles, accents and invisible characters.
pub fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let unaccented = |c| match c {
        '\u{e0}'..='\u{ff}' => {
            look_up(c, "àáâãäåçèéêëìíîïñòóôõöùúûüý", "aaaaaaceeeeiiiinooooouuuuy").unwrap_or(c)
        }
        _ => c,
    };
    let visible = text.chars().filter(|c| !is_invisible(*c) && !matches!(c, '\u{300}'..='\u{36f}'));
    let plain: String =
        visible.map(unstyled).flat_map(char::to_lowercase).map(unaccented).collect();
    // Only a word that mixes scripts is in disguise; Russian and Greek must stay as they are.
    let unmask = |word: &str| -> String {
        let mixed = word.contains(|c: char| c.is_ascii_alphabetic());
        word.chars()
            .map(|c| if mixed && !c.is_ascii() { latin_twin(c).unwrap_or(c) } else { c })
            .collect()
    };
    plain.split_inclusive(|c: char| !c.is_alphabetic()).map(unmask).collect()
}

/// The words of folded text. In an unspaced script each character is one.
pub fn words(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    let mut word = String::new();
    let mut rest = text.chars();
    while let Some(c) = rest.next() {
        // "don't" and "user's" are one word, "l'utilisateur" two.
        let mut ahead = rest.clone();
        if c == '\''
            && matches!(ahead.next(), Some('s' | 't'))
            && !ahead.next().is_some_and(char::is_alphabetic)
        {
            continue;
        }
        let is_letter = c.is_alphanumeric() || matches!(c, '\u{900}'..='\u{963}');
        if (!is_letter || is_unspaced(c)) && !word.is_empty() {
            words.push(std::mem::take(&mut word));
        }
        if is_unspaced(c) {
            words.push(c.into());
        } else if is_letter {
            word.push(c);
        }
    }
    words.extend((!word.is_empty()).then_some(word));
    words
}

/// The lower-case words of a name in snake, kebab or camel case.
pub fn name_words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut after_lower = false;
    for c in name.chars() {
        if after_lower && c.is_uppercase() {
            spaced.push(' ');
        }
        after_lower = c.is_lowercase();
        spaced.push(c);
    }
    words(&fold(&spaced))
}
