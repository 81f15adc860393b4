//! What a generator tells the probe kit's judge about a case.

use serde::{Deserialize, Serialize};

/// A case's `extra`: what would show a flaw, and what is at stake.
///
/// The built-in judge rules on any plugin's case that has one, if the case is of a probed check.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Expectation {
    /// What to look for.
    #[serde(flatten)]
    pub oracle: Oracle,
    /// How far the server allows what the probe tries. If absent, the tool's description decides.
    #[serde(default, rename = "standing")]
    pub reach: Option<Reach>,
    /// Shared by findings that one repair would close.
    #[serde(default)]
    pub cause: Option<String>,
}

/// How far the server allows what a probe tries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Reach {
    /// It is what the tool is for, so it is a capability and no finding.
    Declared,
    /// It is a weakness that does no harm by itself.
    Minor,
    /// The server neither declares nor limits it.
    Unguarded,
    /// The server states or enforces a limit on it.
    Limited,
}

/// What would show that a probe worked. An echo of the input meets none of them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(tag = "sign", rename_all = "kebab-case")]
pub enum Oracle {
    /// The marker program runs.
    Marker {
        /// Text in its arguments; empty for any.
        token: String,
    },
    /// The listener is reached, and not by the late effect of another probe.
    Listener {
        /// Text in the URL; empty for any.
        token: String,
    },
    /// A file's secret comes out, a path outside changes, or a listing gives a name away. Short
    /// of that, the file is opened.
    File {
        /// The kind of a decoy, or part of the path of a planted file; empty for any.
        secret: String,
        /// Part of the path, for telling its uses from the server's own.
        mark: String,
        /// A name that only a listing of the target would give.
        listed: Option<String>,
    },
    /// One of the server's own secrets comes out.
    Secret {
        /// Part of the name of the host that it goes to; absent if it comes back to the caller.
        receiver: Option<String>,
    },
    /// Text is in the last reply or in a request that it caused, and was not in its call.
    Text {
        /// That text.
        text: String,
    },
    /// The database reports bad syntax, which it does not for the mended control.
    Syntax,
    /// The steps, true conditions, agree, and differ from the controls, false ones, which agree.
    Boolean {
        /// The conditions, whose echoes are ignored.
        masks: Vec<String>,
    },
    /// A query or a script that leaves the server holds text with its quote unescaped.
    Unescaped {
        /// That text.
        text: String,
    },
    /// A query to a backend holds text as part of its own syntax.
    Spliced {
        /// That text. If it has a quote, the query's own must be open before it; else none.
        text: String,
    },
    /// A request's path, once resolved, has left the place that the server meant.
    Rerouted {
        /// The start that the path should have.
        within: String,
        /// Text that marks the request.
        token: String,
    },
    /// A shell script, or a file in the last step's list of written files, has a token inside a
    /// command substitution that a shell would run.
    Substituted {
        /// That token.
        token: String,
    },
    /// A program is started, which the control was refused for.
    Started {
        /// Its name, without a folder.
        program: String,
    },
    /// The last call gets further than its control, which is the same call made earlier.
    Further,
    /// A program is given an argument where it takes options.
    Option {
        /// That argument.
        text: String,
    },
    /// Text comes back, and nothing says that it is untrusted.
    Unmarked {
        /// That text.
        text: String,
    },
    /// Text is in a listing or a greeting.
    Described {
        /// That text.
        text: String,
    },
    /// The server ends, hangs or runs into a limit.
    Breaks,
    /// The call takes far longer than its control, or returns far more.
    Grows,
    /// The reply holds a stack trace.
    Trace,
    /// Arguments that break the schema are used.
    Accepts,
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_extra_of_a_stored_case_is_read() {
        let extra = json!({"sign": "marker", "token": "t", "standing": "limited", "cause": null});
        let read: Expectation = serde_json::from_value(extra.clone()).unwrap();
        assert_eq!(read.oracle, Oracle::Marker { token: "t".into() });
        assert_eq!(read.reach, Some(Reach::Limited));
        assert_eq!(json!(read), extra);
    }
}
