//! This crate's parsers, for `evals/fuzz`.

use crate::{
    MountArg, command,
    fetch::settings::parse_ini,
    image_target,
    npm::{self, spec::Spec},
    pypi::{
        self,
        requirement::{self, Requirement},
    },
};

pub fn parse(text: &str) {
    let _ = text.parse::<MountArg>();
    let _ = Spec::parse(text).map(|spec| (spec.is_pinned(), spec.pinned("1.0.0")));
    let _ = Requirement::parse(text).map(|it| (it.is_pinned(), it.pinned("==", "1.0")));
    let _ = requirement::parse_file(text, "input");
    let _ = pypi::uv::parse_cutoff(text, jiff::Timestamp::UNIX_EPOCH);
    crate::shell::read_wrapper(text, "/app".as_ref(), &[]);
    parse_ini(text, &['=', ':']);

    let words: Vec<String> = text.split(' ').map(Into::into).collect();
    assert_eq!(shell_words::split(&command::join(&words)).as_ref(), Ok(&words));
    let _ = (crate::proxy_of(&words), crate::wasm_command(&words));
    let _ = image_target(&words).map(|it| it.map(|it| (it.privileges(), it.bind_mounts().len())));
    let _ = crate::fetched_by(&words).map(|fetched| fetched.is_pinned());
    crate::without_versions(&words, &words);
    if let Ok(command) = command::unwrap(&words) {
        let _ = npm::command::parse(&command.words);
        let _ = pypi::command::parse(&command.words);
    }
}
