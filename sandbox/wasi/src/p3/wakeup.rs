//! Keeps components running that wake one task from another, as wit-bindgen did until mid 2026.
//!
//! They cancel a read of a stream without a payload while it is in a waitable set. The component
//! model has since made that a trap, unless the cancellation is `async`. Both ends of such a stream
//! are the guest's, so it never blocks and the two kinds do the same.

use wasmparser::{
    CanonicalFunction, Parser, Payload, Validator, WasmFeatures,
    component_types::ComponentDefinedType,
};

/// The places in `component` of the `async` flags to set. One that is not valid has none.
pub fn flags(component: &[u8]) -> Vec<usize> {
    find(component).unwrap_or_default()
}

fn find(component: &[u8]) -> Option<Vec<usize>> {
    let (mut validator, mut found) =
        (Validator::new_with_features(WasmFeatures::all()), Vec::new());
    for payload in Parser::new(0).parse_all(component) {
        let payload = payload.ok()?;
        validator.payload(&payload).ok()?;
        let Payload::ComponentCanonicalSection(section) = payload else { continue };
        let types = validator.types(0)?;
        for (start, function) in section.into_iter_with_offsets().flatten() {
            if let CanonicalFunction::StreamCancelRead { ty, async_: false } = function
                && let ComponentDefinedType::Stream { ty: None, .. } =
                    types[types.component_defined_type_at(ty)]
            {
                // The opcode is followed by the type's index in LEB128, and then the flag.
                let index = component[start + 1..].iter().position(|byte| *byte < 0x80)?;
                found.push(start + index + 2);
            }
        }
    }
    Some(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_stream_without_a_payload_is_cancelled_async() {
        let component = |flag: &str| {
            let text = format!(
                "(component (type $bytes (stream u8)) (type $unit (stream))
                   (core func (canon stream.cancel-read $bytes))
                   (core func (canon stream.cancel-read $unit {flag})))"
            );
            wat::parse_str(text).unwrap()
        };
        let mut changed = component("");
        flags(&changed).into_iter().for_each(|at| changed[at] = 1);
        assert_eq!(changed, component("async"));
        assert!(flags(&changed).is_empty() && flags(&changed[..20]).is_empty());
    }
}
