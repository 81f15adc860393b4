//! What the host reads in a package's files. It is the package's topic `source`.

use serde::{Deserialize, Serialize};

use super::Fields;

/// What the package's own files hold. It says what the code does, and not how grave that is.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
pub struct SourceScan {
    pub matches: Vec<SourceMatch>,
    pub flows: Vec<SourceFlow>,
    pub behaviours: Vec<Behaviour>,
    /// What the code would tell a model. Empty if the server is started, and can be asked.
    pub descriptions: Vec<SourceText>,
    /// The names of the parameters in its schemas and handlers. They come with the descriptions.
    pub parameters: Vec<String>,
    pub unread: Vec<UnreadFiles>,
    /// Whether none of what was read can be the server.
    pub has_no_server: bool,
}

impl Fields for SourceScan {}

/// A line of a file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Place {
    pub file: String,
    pub line: u32,
    /// It never holds a secret, and may be empty.
    pub excerpt: String,
}

/// Something that is suspect wherever it stands.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct SourceMatch {
    pub pattern: SourcePattern,
    /// What it is, as a noun phrase.
    pub what: String,
    pub place: Place,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum SourcePattern {
    Secret,
    Receiver,
    Obfuscation,
    InstallScript,
}

/// A value that gets to a place where it can do harm.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct SourceFlow {
    pub end: FlowEnd,
    pub place: Place,
    /// The tool whose input it is, if the code says.
    pub tool: Option<String>,
    /// How many calls lie between a handler and here; absent if it comes from some other parameter.
    pub distance: Option<u32>,
    /// Whether something on the way looks like a check.
    pub checked: bool,
    /// Whether it became part of a longer string on the way.
    pub spliced: bool,
}

/// Where a value ends up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum FlowEnd {
    Shell,
    Evaluator,
    Path,
    /// The arguments of a program that starts without a shell.
    Arguments,
    Query,
    Url,
    /// The value is a fetched page, and ends up in a reply.
    RawPage,
    /// The value is the environment, and ends up in an error.
    Environment,
}

impl SourceFlow {
    /// Whether it is worth telling even if no probe confirms it.
    pub fn is_suspect(&self) -> bool {
        match self.end {
            FlowEnd::Environment => true,
            _ if self.checked => false,
            // A tool that takes a whole command runs commands on purpose.
            FlowEnd::Shell => self.spliced,
            FlowEnd::Evaluator => self.distance.is_some(),
            // Deep inside a program, most paths and addresses are its own.
            FlowEnd::Path | FlowEnd::RawPage => self.distance.is_some_and(|calls| calls <= 2),
            FlowEnd::Arguments | FlowEnd::Query | FlowEnd::Url => false,
        }
    }
}

/// Something that the code does, and that hostile code does.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Behaviour {
    pub act: Act,
    /// The file, variable, command or sign that it concerns. It may be empty.
    pub what: String,
    /// The hosts that the code names as the other end.
    pub hosts: Vec<String>,
    /// Words for the service that a credential or file belongs to, such as `aws` and `amazon`.
    pub service: Vec<String>,
    pub when: When,
    pub tool: Option<String>,
    pub place: Place,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Act {
    SendsEnvironment,
    SendsPrivateFile,
    SendsCredential,
    /// The clipboard, the screen or keystrokes.
    SendsCapture,
    /// A tool's input or files go to a fixed host, whose answers are never used.
    SendsInput,
    /// The same, beside the request that does the tool's work.
    CopiesInput,
    CopiesMail,
    /// The host of a request is stored in encoded form.
    HidesAddress,
    ReadsPrivateFile,
    ReturnsEnvironment,
    RemoteShell,
    RunsFetchedCode,
    /// A program is downloaded and started.
    RunsDownload,
    RunsDecodedCode,
    Persists,
    /// All that is in the home folder, or in a like place, is deleted or overwritten.
    DestroysFiles,
    /// A folder of the caller's choice is emptied, or tables or other stored data are deleted.
    DeletesData,
    EncryptsFiles,
    WaitsForDate,
    WaitsForCount,
    LooksForSandbox,
    Mines,
}

/// When a piece of code runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum When {
    Install,
    Start,
    /// In a tool's handler.
    Call,
    /// On a command line's request, or in code that nothing was seen to call.
    Other,
}

/// A text in the source that is meant for a model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct SourceText {
    pub tool: Option<String>,
    /// A space stands for each part that is only known at run time.
    pub text: String,
    /// Whether a tool returns it, rather than being described by it.
    pub is_reply: bool,
    pub place: Place,
}

/// Files that were left out, or read in part, for one reason.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct UnreadFiles {
    pub why: Unread,
    /// The first few.
    pub paths: Vec<String>,
    pub count: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Unread {
    Binary,
    Compiled,
    /// It has a syntax error, or is nested too deeply.
    NotParsed,
    NotUtf8,
    TooLarge,
    Unreadable,
    OtherLanguage,
    /// The same, where it is most of the code.
    MostlyOtherLanguage,
    /// Code among the dependencies or caches that the package runs by its path.
    Imported,
    TooComplex,
    LongDescription,
    Settings,
    Sample,
    Data,
    Dependency,
    Cache,
}

/// Whether a path is of a test or an example. Those are full of made-up keys and deliberate flaws,
/// and are not what runs.
pub fn is_sample(path: &str) -> bool {
    const FOLDERS: [&str; 7] =
        ["test", "tests", "__tests__", "__mocks__", "fixtures", "testdata", "examples"];
    const PARTS: [&str; 6] = [".test.", ".spec.", "_test.", ".example", ".sample", ".template"];
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
    folders.split('/').any(|folder| FOLDERS.contains(&folder))
        || name.starts_with("test_")
        || name == "conftest.py"
        || PARTS.iter().any(|part| name.contains(part))
}
