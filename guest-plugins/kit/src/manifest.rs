//! Writes a registry's checks into the plugin's manifest, at compile time.

use crate::check::{Check, Registry};

/// The length of what [`write`] makes.
pub const fn length(base: &[u8], registry: &Registry) -> usize {
    Writer::manifest(&mut [], base, registry)
}

/// The JSON object `base` with a `checks` member added. `N` must be its [`length`].
pub const fn write<const N: usize>(base: &[u8], registry: &Registry) -> [u8; N] {
    let mut bytes = [0; N];
    Writer::manifest(&mut bytes, base, registry);
    bytes
}

/// Counts all bytes, and keeps those that fit. `serde_json` cannot run at compile time.
struct Writer<'a> {
    bytes: &'a mut [u8],
    length: usize,
}

impl Writer<'_> {
    const fn manifest(bytes: &mut [u8], base: &[u8], registry: &Registry) -> usize {
        let mut start = 0;
        while start < base.len() && base[start] != b'{' {
            start += 1;
        }
        assert!(start < base.len(), "plugin.json must hold a JSON object");
        let mut writer = Writer { bytes, length: 0 };
        writer.raw(br#"{"checks":["#);
        let mut index = 0;
        while index < registry.checks.len() {
            writer.raw(if index == 0 { b"" } else { b"," });
            writer.check(registry.publisher, &registry.checks[index]);
            index += 1;
        }
        writer.raw(b"],");
        writer.raw(base.split_at(start + 1).1);
        writer.length
    }

    const fn check(&mut self, publisher: Option<&str>, check: &Check) {
        assert!(!check.hooks.is_empty(), "a check needs at least one hook");
        self.id(publisher, check.id);
        self.member("title", Some(check.title));
        self.member("remedy", Some(check.remedy));
        self.member("owasp", check.owasp);
        self.member("cwe", check.cwe);
        self.raw(br#","question":"#);
        self.id(publisher, check.question.id);
        self.member("area", Some(check.question.area));
        self.member("title", Some(check.question.title));
        self.raw(if check.question.needs_load { br#","needs_load":true"# } else { b"" });
        self.raw(b"}}");
    }

    /// Opens an object.
    const fn id(&mut self, publisher: Option<&str>, id: &str) {
        self.raw(br#"{"id":""#);
        if let Some(publisher) = publisher {
            self.escaped(publisher);
            self.raw(b"/");
        }
        self.escaped(id);
        self.raw(b"\"");
    }

    const fn member(&mut self, key: &str, value: Option<&str>) {
        let Some(value) = value else { return };
        self.raw(b",\"");
        self.raw(key.as_bytes());
        self.raw(b"\":\"");
        self.escaped(value);
        self.raw(b"\"");
    }

    const fn escaped(&mut self, text: &str) {
        assert!(!text.is_empty(), "a check's texts must not be empty");
        let mut rest = text.as_bytes();
        while let [byte, tail @ ..] = rest {
            assert!(*byte >= b' ', "a check's texts must be one line each");
            self.raw(if matches!(byte, b'"' | b'\\') { b"\\" } else { b"" });
            self.raw(&[*byte]);
            rest = tail;
        }
    }

    const fn raw(&mut self, mut bytes: &[u8]) {
        while let [byte, tail @ ..] = bytes {
            if self.length < self.bytes.len() {
                self.bytes[self.length] = *byte;
            }
            self.length += 1;
            bytes = tail;
        }
    }
}

/// Makes a whole plugin from checks, each in a module of that name with a constant `CHECK`.
///
/// It declares the modules, exports a generator and a judge, and embeds the `plugin.json` beside
/// `Cargo.toml` with the checks added, so that file must not list any.
///
/// Call it once in `lib.rs`, as in `export_checks!(publisher: "acme", checks: [xxe]);`.
#[macro_export]
macro_rules! export_checks {
    (publisher: $publisher:literal, checks: [$($check:ident),+ $(,)?] $(,)?) => {
        $crate::export_checks!(@with Some($publisher), $($check)+);
    };
    (checks: [$($check:ident),+ $(,)?] $(,)?) => {
        $crate::export_checks!(@with None, $($check)+);
    };
    (@with $publisher:expr, $($check:ident)+) => {
        $(mod $check;)+

        const REGISTRY: $crate::Registry =
            $crate::Registry { publisher: $publisher, checks: &[$($check::CHECK),+] };

        struct Checks;

        impl $crate::sdk::Generator for Checks {
            fn generate(
                server: &dyn $crate::sdk::Server,
                stage: $crate::sdk::Stage,
                focus: Option<$crate::sdk::Item>,
            ) -> Result<(), String> {
                $crate::generate(REGISTRY, server, &$crate::Audit::current(), stage, focus.as_ref());
                Ok(())
            }
        }

        impl $crate::sdk::Judge for Checks {
            fn judge(batch: $crate::sdk::Batch) -> Result<Vec<$crate::sdk::Verdict>, String> {
                Ok($crate::judge(REGISTRY, &$crate::Audit::current(), batch))
            }
        }

        $crate::sdk::export!(@Generator Checks);
        $crate::sdk::export!(@Judge Checks);

        const _: () = {
            const BASE: &[u8] = include_bytes!(concat!(env!("CARGO_MANIFEST_DIR"), "/plugin.json"));
            const LENGTH: usize = $crate::manifest::length(BASE, &REGISTRY);
            #[allow(unsafe_code, dead_code)]
            #[cfg_attr(target_family = "wasm", unsafe(link_section = "mcp-assay-manifest"))]
            static MANIFEST: [u8; LENGTH] = $crate::manifest::write(BASE, &REGISTRY);
        };
    };
}
