//! The HTML reporter: one page with no script, that loads nothing.

mod coverage;
mod findings;
mod markup;
mod sections;

use mcp_assay_plugin::{
    Reporter, Value, export,
    payload::{Fields, RenderOptions},
};
use report_view::{Triage, View};

use markup::{Html, element, element_with};

const HEAD: &str = concat!(
    r#"<meta charset="utf-8">"#,
    r#"<meta name="viewport" content="width=device-width, initial-scale=1">"#,
    r#"<meta http-equiv="Content-Security-Policy" "#,
    r#"content="default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'">"#,
    "<style>",
    include_str!("page.css"),
    "</style>",
);

struct Page;

export!(Page: Reporter);

impl Reporter for Page {
    fn render(_format: &str, report: &str, options: &Value) -> Result<Vec<u8>, String> {
        let (report, options) = (View::parse(report)?, RenderOptions::of_value(options));
        let mut parts = vec![
            ("servers", "Servers", sections::servers(&report)),
            ("findings", "Findings", findings::cards(&report, Triage::Open)),
            ("known", "In the baseline", findings::cards(&report, Triage::Known)),
            ("ignored", "Ignored", findings::cards(&report, Triage::Ignored)),
            ("changes", "Changed tools", sections::changes(&report)),
            ("gaps", "Gaps", sections::gaps(&report)),
            ("coverage", "Coverage", coverage::grid(&report)),
            ("capabilities", "Capabilities", sections::capabilities(&report)),
            ("checklist", "Checklist", sections::checklist(&report)),
            ("unchecked", "Not checked", sections::unchecked(&report)),
            ("about", "About this audit", sections::about(&report)),
        ];
        parts.retain(|(.., content)| !content.is_empty());

        let link = |(id, title, _): &(&str, &str, Html)| {
            element_with("a", &[("href", &format!("#{id}"))], *title)
        };
        let home = options.home.as_deref().filter(|address| !address.contains(':'));
        let home = home.map(|address| element_with("a", &[("href", address)], "← All servers"));
        let links: Html = home.into_iter().chain(parts.iter().map(link)).collect();
        let navigation = element("nav", links);
        let sections = parts.into_iter().map(|(id, title, content)| {
            element_with("section", &[("id", id)], [element("h2", title), content])
        });
        let title = element("title", format!("Security audit of {}", report.title()));
        let body =
            [sections::header(&report), navigation, element("main", sections.collect::<Html>())];
        let page = [element("head", [Html::fixed(HEAD), title]), element("body", body)];
        let doctype = Html::fixed("<!doctype html>\n");
        Ok(Html::from([doctype, element(r#"html lang="en""#, page), Html::fixed("\n")])
            .into_bytes())
    }
}

#[cfg(test)]
mod tests {
    use report_view::{
        testing::{for_hostile_text, report_holding},
        text::is_hidden,
    };

    use super::*;

    /// Every character that gives the page its structure.
    fn structure(text: &str) -> String {
        let bytes = Page::render("html", &report_holding(text), &Value::Null).unwrap();
        let page = String::from_utf8(bytes).unwrap().replace("<code>", "").replace("</code>", "");
        page.matches(|it| matches!(it, '<' | '>' | '"' | '\'') || is_hidden(it)).collect()
    }

    #[test]
    fn no_text_changes_the_structure() {
        let expected = structure("harmless");
        for_hostile_text(200, |text| assert_eq!(structure(&format!("{text}x")), expected));
    }
}
