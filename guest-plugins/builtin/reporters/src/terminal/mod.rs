//! The terminal reporter: the worst first, and the verdict last, where the eye lands.

mod coverage;
mod findings;
mod page;
mod sections;

use mcp_assay_plugin::payload::RenderOptions;
use report_view::{Depth, View};

use page::{Page, Style};

const SEPARATOR: &str = " · ";

pub fn render(report: &View, options: &RenderOptions) -> Vec<u8> {
    let depth = if options.details { Depth::Full } else { Depth::Brief };
    let mut page = Page::new(options.width.unwrap_or(80), options.color);

    page.paragraph(&[(&report.title(), Style::BOLD)]);
    page.paragraph(&[(&report.extent().join(SEPARATOR), Style::DIM)]);
    coverage::write(&mut page, report, depth);
    findings::write(&mut page, report, depth);
    sections::write(&mut page, report, depth);
    page.finish().into_bytes()
}

#[cfg(test)]
mod tests {
    use mcp_assay_plugin::json;
    use report_view::{testing::for_hostile_text, text::is_hidden};
    use unicode_width::UnicodeWidthChar;

    #[test]
    fn no_text_escapes_its_line_or_commands_a_terminal_or_a_runner() {
        for_hostile_text(100, |text| {
            for (width, details) in [(80, false), (40, true)] {
                let options = json!({"width": width, "details": details});
                let output = crate::rendered("terminal", text, &options);
                for line in output.split('\n') {
                    assert!(!line.contains(is_hidden), "{line:?}");
                    assert!(
                        !line.trim_start().starts_with("::") && !line.contains("##["),
                        "{line}"
                    );
                    let columns: usize = line.chars().filter_map(|it| it.width()).sum();
                    assert!(columns <= width, "{line}");
                }
            }
        });
    }
}
