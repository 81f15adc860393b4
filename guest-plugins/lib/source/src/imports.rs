//! The modules that a file loads by a literal name.

use crate::code::Code;

/// In JavaScript, the relative paths as written. In Python, dotted names with their leading dots;
/// `from a import b` gives `a.b`, since `b` may be a module.
pub fn find(code: &Code) -> Vec<String> {
    let mut found = Vec::new();
    let mut at = 0;
    while at < code.len() {
        at = match code.name(at) {
            "from" | "import" if code.python => python_statement(code, at, &mut found),
            "import_module" | "__import__" if code.python => {
                found.extend(code.string(at + 2).map(str::to_owned));
                at + 1
            }
            "from" | "import" | "require" if !code.python => {
                let argument = at + 1 + usize::from(code.sign(at + 1) == b'(');
                let path = code.string(argument + usize::from(code.sign(argument) == b'`'));
                found.extend(path.filter(|path| path.starts_with('.')).map(str::to_owned));
                at + 1
            }
            _ => at + 1,
        };
    }
    found
}

/// Reads the statement whose keyword is at `start`, and returns where it ends.
fn python_statement(code: &Code, start: usize, found: &mut Vec<String>) -> usize {
    let (mut package, mut at) = (String::new(), start);
    if code.name(start) == "from" {
        (package, at) = dotted(code, start + 1);
        // `yield from` and `raise ... from` import nothing.
        if code.name(at) != "import" || code.token(at).starts_line {
            return at;
        }
        if !package.ends_with('.') {
            package.push('.');
        }
    }
    at += 1 + usize::from(code.sign(at + 1) == b'(');
    loop {
        let (name, end) = dotted(code, at);
        found.push(format!("{package}{name}"));
        at = end + if code.name(end) == "as" { 2 } else { 0 };
        if name.is_empty() || code.sign(at) != b',' {
            return at;
        }
        at += 1;
    }
}

/// The dotted name at `at`, and where it ends.
fn dotted(code: &Code, mut at: usize) -> (String, usize) {
    let mut name = String::new();
    loop {
        let wants_word = name.is_empty() || name.ends_with('.');
        match code.name(at) {
            "" if code.sign(at) == b'.' || code.is_operator(at, "...") => {}
            "" | "import" => return (name, at),
            _ if !wants_word => return (name, at),
            _ => {}
        }
        name.push_str(code.text(at));
        at += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Language;

    fn imports(text: &str, language: Language) -> String {
        find(&Code::new(0, text, language)).join(" ")
    }

    #[test]
    fn javascript_paths_are_found_and_packages_are_not() {
        let text = "import a from './a.js'; import '../b'; export * from \"./c\";\n\
                    require('fs'); require(`./d`); await import('./e'); // require('./f')";
        assert_eq!(imports(text, Language::JavaScript), "./a.js ../b ./c ./d ./e");
    }

    #[test]
    fn python_names_are_found() {
        let text = "import a.b as c, d\nfrom . import e\nfrom ...f.g import (h as i,\n j)\n\
                    from k import *\nyield from m\nimport n\nimportlib.import_module('o.p')\n";
        assert_eq!(imports(text, Language::Python), "a.b d .e ...f.g.h ...f.g.j k. n o.p");
    }
}
