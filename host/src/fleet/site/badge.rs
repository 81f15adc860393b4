//! A server's badge. It holds no text of the server's.

use super::row::{Row, Status};

const LABEL: &str = "mcp-assay";
const MAX_NAME: usize = 200;
const GREY: &str = "#6b7280";

/// Where the badge of the server with this name is: `badges/NAME.svg`. No two names share a place,
/// so no server can take another's. `None` for a name that cannot be a path.
pub fn path_of(name: &str) -> Option<String> {
    let path = name.strip_prefix("https://").map_or(name.into(), |rest| format!("https/{rest}"));
    let is_plain = |part: &str| {
        !part.is_empty()
            && !part.starts_with('.')
            && !part.ends_with(".svg")
            && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b" .-_@=,".contains(&byte))
    };
    let fits =
        path.len() <= MAX_NAME && !name.starts_with("https/") && path.split('/').all(is_plain);
    fits.then(|| format!("badges/{path}.svg"))
}

pub fn badge(row: &Row) -> String {
    let is_thorough = row.status == Status::Complete && row.coverage.is_some();
    let (risk, color) = match row.risk.as_str() {
        "low" => ("low", if is_thorough { "#146a38" } else { GREY }),
        "moderate" => ("moderate", "#855200"),
        "high" => ("high", "#b3201a"),
        "critical" => ("critical", "#8f1468"),
        _ => ("unknown", GREY),
    };
    let mut text: String = match (row.score, row.status) {
        (None, _) => "unknown".into(),
        (Some(score), Status::Complete) => format!("{score:.1}, {risk} risk"),
        (Some(score), _) => format!("{score:.1}, incomplete"),
    };
    if let Some(coverage) = row.coverage.filter(|it| it.worked < it.tools) {
        text += &format!(", {}/{} tools worked", coverage.worked, coverage.tools);
    }
    let [left, right] = [LABEL, text.as_str()].map(|text| 12 + 13 * text.len() / 2);
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{}\" height=\"20\" role=\"img\" aria-label=\"{LABEL}: {text}\">\
         <rect width=\"{left}\" height=\"20\" fill=\"#333\"/>\
         <rect x=\"{left}\" width=\"{right}\" height=\"20\" fill=\"{color}\"/>\
         <g fill=\"#fff\" font-family=\"Verdana,sans-serif\" font-size=\"11\" text-anchor=\"middle\">\
         <text x=\"{}\" y=\"14\">{LABEL}</text><text x=\"{}\" y=\"14\">{text}</text></g></svg>\n",
        left + right,
        left / 2,
        left + right / 2,
    )
}

#[cfg(test)]
mod tests {
    use super::path_of;

    #[test]
    fn a_name_is_its_badges_path_unless_it_could_lead_elsewhere() {
        assert_eq!(path_of("@shop/notes").unwrap(), "badges/@shop/notes.svg");
        assert_eq!(path_of("https://a.example/mcp").unwrap(), "badges/https/a.example/mcp.svg");
        for name in
            ["", "../index", "/etc/a", "a//b", "a.svg/b", "https/a.example/mcp", "<b>", "a?b"]
        {
            assert_eq!(path_of(name), None, "{name}");
        }
    }
}
