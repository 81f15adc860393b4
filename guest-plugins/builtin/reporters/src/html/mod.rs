//! The HTML reporter: one page. Outside a fleet's site it has no script, and loads nothing.

mod coverage;
mod findings;
mod markup;
mod sections;
mod terms;

use mcp_assay_plugin::payload::RenderOptions;
use report_view::{Triage, View};

use markup::{Html, element, element_with};

const HEAD: &str = concat!(
    r#"<meta charset="utf-8">"#,
    r#"<meta name="viewport" content="width=device-width, initial-scale=1">"#,
);
const CLOSED: &str = concat!(
    r#"<meta http-equiv="Content-Security-Policy" "#,
    r#"content="default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'">"#,
);
const IN_A_SITE: &str = concat!(
    r#"<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src 'self'; "#,
    r#"script-src 'self'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'">"#,
);
const STYLE: &str = concat!("<style>", include_str!("page.css"), "</style>");

fn relative(address: &Option<String>) -> Option<&str> {
    address.as_deref().filter(|address| !address.contains(':') && !address.starts_with("//"))
}

pub fn render(report: &View, options: &RenderOptions) -> Vec<u8> {
    let mut parts = vec![
        ("servers", "Servers", sections::servers(report)),
        ("findings", "Findings", findings::cards(report, Triage::Open)),
        ("known", "In the baseline", findings::cards(report, Triage::Known)),
        ("ignored", "Ignored", findings::cards(report, Triage::Ignored)),
        ("approvals", "Approvals", sections::approvals(report)),
        ("changes", "Changed tools", sections::changes(report)),
        ("gaps", "Gaps", sections::gaps(report)),
        ("coverage", "Coverage", coverage::grid(report)),
        ("capabilities", "Capabilities", sections::capabilities(report)),
        ("destructive", "Tools that can destroy data", sections::destructive(report)),
        ("hosts", "Hosts", sections::hosts(report)),
        ("checklist", "Checklist", sections::checklist(report)),
        ("unchecked", "Not checked", sections::unchecked(report)),
        ("badge", "Badge", relative(&options.badge).map(sections::embedding).unwrap_or_default()),
        ("terms", "Terms", terms::list()),
        ("about", "About this audit", sections::about(report)),
    ];
    parts.retain(|(.., content)| !content.is_empty());

    let link = |(id, title, _): &(&str, &str, Html)| {
        element_with("a", &[("href", &format!("#{id}"))], *title)
    };
    let home = relative(&options.home);
    let home = home.map(|address| element_with("a", &[("href", address)], "← All servers"));
    let links: Html = home.into_iter().chain(parts.iter().map(link)).collect();
    let navigation = element("nav", links);
    let sections = parts.into_iter().map(|(id, title, content)| {
        element_with("section", &[("id", id)], [element("h2", title), content])
    });
    let title = element("title", format!("Security audit of {}", report.title()));
    let body = [sections::header(report), navigation, element("main", sections.collect::<Html>())];
    let script = relative(&options.script)
        .map(|it| element_with(r#"script type="module""#, &[("src", it)], ""));
    let policy = if script.is_some() || options.badge.is_some() { IN_A_SITE } else { CLOSED };
    let head = [
        Html::fixed(HEAD),
        Html::fixed(policy),
        Html::fixed(STYLE),
        title,
        script.unwrap_or_default(),
    ];
    let page = [element("head", head), element("body", body)];
    let doctype = Html::fixed("<!doctype html>\n");
    Html::from([doctype, element(r#"html lang="en""#, page), Html::fixed("\n")]).into_bytes()
}

#[cfg(test)]
mod tests {
    use mcp_assay_plugin::Value;
    use report_view::{testing::for_hostile_text, text::is_hidden};

    /// Every character that gives the page its structure.
    fn structure(text: &str) -> String {
        let output = crate::rendered("html", text, &Value::Null);
        // Our own markup that depends on what a text says.
        let varying = [
            "<code>",
            "</code>",
            "<br>",
            r#" class="decisive""#,
            r#"<li class="noise"><details><summary>"#,
            "</summary><ol>",
            "</ol></details></li>",
        ];
        let page = varying.iter().fold(output, |page, markup| page.replace(markup, ""));
        page.matches(|it| matches!(it, '<' | '>' | '"' | '\'') || is_hidden(it)).collect()
    }

    #[test]
    fn no_text_changes_the_structure() {
        let expected = structure("harmless");
        for_hostile_text(200, |text| assert_eq!(structure(&format!("{text}x")), expected));
    }
}
