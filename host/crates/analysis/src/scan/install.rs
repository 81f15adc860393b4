//! Code that runs when a package is installed, before anyone has started it.

use mcp_assay_types::payload::{SourceMatch, SourcePattern};

use crate::{files::File, syntax::Node, words::is_among};

/// A `setup.py` that does more than describe its package.
pub fn in_setup(file: &File, root: &Node) -> Option<SourceMatch> {
    let mut found = None;
    root.walk(&mut |node, label| {
        let (what, offset) = match (node, node.receiver().last_name(), node.last_name()) {
            (Node::Class(class), ..)
                if class
                    .bases
                    .iter()
                    .any(|it| is_among(it.last_name(), "install develop egg_info")) =>
            {
                let offset = file.text.find(&format!("class {label}")).unwrap_or(0);
                ("a step of its own in the installation", offset as u32)
            }
            (Node::Call(call), _, "urlopen" | "urlretrieve")
            | (Node::Call(call), "requests", "get" | "post")
            | (Node::Call(call), "socket", "socket") => {
                ("a network call during installation", call.offset)
            }
            (Node::Call(call), "os", "system" | "popen") => {
                ("a shell command during installation", call.offset)
            }
            _ => return,
        };
        found.get_or_insert((what, offset));
    });
    found.map(|(what, offset)| script(file, what, offset))
}

/// Python runs the `import` lines of a `.pth` file each time it starts.
pub fn in_path_file(file: &File) -> Option<SourceMatch> {
    let is_read = file.path.ends_with(".pth") && !file.path.ends_with("-nspkg.pth");
    let offset = is_read.then(|| format!("\n{}", file.text))?.find("\nimport ")?;
    Some(script(file, "code that runs whenever Python starts", offset as u32))
}

fn script(file: &File, what: &str, offset: u32) -> SourceMatch {
    SourceMatch {
        pattern: SourcePattern::InstallScript,
        what: what.into(),
        place: file.place(offset),
    }
}
