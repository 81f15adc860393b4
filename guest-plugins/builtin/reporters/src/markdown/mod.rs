//! The Markdown reporter, for an issue, a pull request or a job summary.

mod coverage;
mod escape;
mod findings;
mod sections;

use mcp_assay_plugin::payload::RenderOptions;
use report_view::View;

use escape::{code, prose};

pub fn render(report: &View, options: &RenderOptions) -> Vec<u8> {
    let mut document = Document { blocks: Vec::new(), details: options.details };
    document.add(format!("# Security audit of {}", code(&report.title())));
    let counts: Vec<_> = std::iter::once(report.tally()).chain(report.caveats()).collect();
    document.add(format!("**{}.** {}.", prose(&report.verdict()), counts.join("; ")));
    document.add(prose(&report.extent().join(" · ")));
    coverage::write(&mut document, report);
    document.list(report.notices.iter().map(|notice| prose(notice)));
    sections::servers(&mut document, report);
    findings::write(&mut document, report);
    sections::write(&mut document, report);
    (document.blocks.join("\n\n") + "\n").into_bytes()
}

/// Blocks of Markdown. Whatever is added has been escaped already.
struct Document {
    blocks: Vec<String>,
    details: bool,
}

impl Document {
    /// The entries of a long list that are shown, and the rest.
    fn split<'a, T>(&self, entries: &'a [T], limit: usize) -> (&'a [T], &'a [T]) {
        entries.split_at(self.limit(limit).min(entries.len()))
    }

    fn limit(&self, usual: usize) -> usize {
        if self.details { usize::MAX } else { usual }
    }

    fn add(&mut self, block: impl Into<String>) {
        self.blocks.push(block.into());
    }

    fn list(&mut self, items: impl Iterator<Item = String>) {
        let lines: Vec<_> = items.map(|item| format!("- {item}")).collect();
        if !lines.is_empty() {
            self.add(lines.join("\n"));
        }
    }

    /// A section that holds one table; nothing if it has no rows.
    fn table(&mut self, title: &str, columns: &[&str], rows: Vec<Vec<String>>) {
        if rows.is_empty() {
            return;
        }
        let mut lines = vec![columns.join(" | "), vec!["---"; columns.len()].join(" | ")];
        lines.extend(rows.iter().map(|row| row.join(" | ")));
        let lines: Vec<_> = lines.iter().map(|line| format!("| {line} |")).collect();
        self.add(format!("## {title}"));
        self.add(lines.join("\n"));
    }
}

#[cfg(test)]
mod tests {
    use mcp_assay_plugin::Value;
    use pulldown_cmark::{Event, Options, Parser, Tag};
    use report_view::testing::for_hostile_text;

    /// The document's markup, without its text.
    fn structure(text: &str) -> Vec<String> {
        let output = crate::rendered("markdown", text, &Value::Null);
        Parser::new_ext(&output, Options::all())
            .filter_map(|event| match event {
                Event::Text(_) | Event::Code(_) | Event::End(_) => None,
                Event::Start(Tag::CodeBlock(_)) => Some("code".into()),
                other => Some(format!("{other:?}")),
            })
            .collect()
    }

    #[test]
    fn no_text_changes_the_structure() {
        let expected = structure("harmless");
        for_hostile_text(200, |text| assert_eq!(structure(&format!("{text}x")), expected));
    }
}
