//! Building HTML so that text cannot become markup: tags are `&'static str`, and all else is escaped.

use report_view::text::{spans, visible};

/// A piece of well-formed HTML.
#[derive(Clone, Default)]
pub struct Html(String);

/// An element. `opening` is its name and fixed attributes, as in `td class="number"`.
pub fn element(opening: &'static str, content: impl Into<Html>) -> Html {
    element_with(opening, &[], content)
}

/// An element with further attributes, whose values are escaped.
pub fn element_with(
    opening: &'static str,
    attributes: &[(&'static str, &str)],
    content: impl Into<Html>,
) -> Html {
    let name = opening.split(' ').next().unwrap_or(opening);
    Html(format!("{}{}</{name}>", void_element(opening, attributes).0, content.into().0))
}

/// An element that has no content, such as `img`.
pub fn void_element(opening: &'static str, attributes: &[(&'static str, &str)]) -> Html {
    let attribute = |(name, value): &(&str, &str)| format!(" {name}=\"{}\"", Html::from(*value).0);
    Html(format!("<{opening}{}>", attributes.iter().map(attribute).collect::<String>()))
}

/// A sentence. Its own `code spans` are kept.
pub fn prose(text: &str) -> Html {
    let span = |(span, is_code)| if is_code { element("code", span) } else { Html::from(span) };
    spans(text).into_iter().map(span).collect()
}

/// A table whose rows stack on a narrow screen; nothing if it has no rows.
pub fn table(columns: &[&'static str], rows: impl Iterator<Item = Vec<Html>>) -> Html {
    let cell = |content| element("td", content);
    let row = |cells: Vec<Html>| element("tr", cells.into_iter().map(cell).collect::<Html>());
    let body: Html = rows.map(row).collect();
    if body.is_empty() {
        return body;
    }
    let head: Html = columns.iter().map(|column| element(r#"th scope="col""#, *column)).collect();
    element(
        r#"table class="rows""#,
        [element("thead", element("tr", head)), element("tbody", body)],
    )
}

/// A word on a coloured ground. `tone` picks the colour.
pub fn badge(tone: &str, text: &str) -> Html {
    element_with(r#"span class="badge""#, &[("data-tone", tone)], text)
}

impl Html {
    /// Markup of our own.
    pub fn fixed(markup: &'static str) -> Self {
        Self(markup.into())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.0.into_bytes()
    }
}

impl From<&str> for Html {
    fn from(text: &str) -> Self {
        let mut escaped = String::with_capacity(text.len());
        for character in visible(text).chars() {
            match character {
                '&' => escaped.push_str("&amp;"),
                '<' => escaped.push_str("&lt;"),
                '>' => escaped.push_str("&gt;"),
                '"' => escaped.push_str("&quot;"),
                '\'' => escaped.push_str("&#39;"),
                _ => escaped.push(character),
            }
        }
        Self(escaped)
    }
}

impl From<&String> for Html {
    fn from(text: &String) -> Self {
        text.as_str().into()
    }
}

impl From<String> for Html {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl<const N: usize> From<[Html; N]> for Html {
    fn from(parts: [Html; N]) -> Self {
        parts.into_iter().collect()
    }
}

impl FromIterator<Html> for Html {
    fn from_iter<I: IntoIterator<Item = Html>>(parts: I) -> Self {
        Self(parts.into_iter().map(|part| part.0).collect())
    }
}
