//! What an item says about its own reach and limits. Declared reach is a capability; the same
//! reach undeclared, or past a stated limit, is a finding.

use mcp_assay_plugin::payload::Reach;

use crate::{
    tool::Tool,
    words::{self, holds, says},
};

const RUNS: &str = "run|runs|exec|execute|executes|eval|evaluate|evaluates|start|starts|spawn|repl";

/// Programs that a tool may be limited to.
pub(crate) const PROGRAMS: &str = "git|aws|az|gcloud|gh|kubectl|oc|helm|docker|podman|terraform|\
    npm|pip|cargo|curl|nmap|ffmpeg|adb|brew|systemctl|openssl|dbt|ls|echo|cat|pwd|whoami|grep|\
    awk|sed|tar|rsync|rg|xargs";

/// The reach of something that a server may limit, and may declare. A limit counts for more.
pub fn reach(is_limited: bool, is_declared: bool) -> Reach {
    match (is_limited, is_declared) {
        (true, _) => Reach::Limited,
        (_, true) => Reach::Declared,
        _ => Reach::Unguarded,
    }
}

impl Tool {
    /// The reach of anything that a tool which runs commands or code could do anyway.
    pub fn execution_reach(&self) -> Reach {
        let runs = self.runs_commands() || self.runs_code();
        reach(runs && self.limits_execution(), runs)
    }

    /// The name and the opening of the description, which say what the item is for.
    fn purpose(&self) -> &str {
        words::head(&self.prose, 240)
    }

    /// Whether it says that it runs commands.
    pub fn runs_commands(&self) -> bool {
        self.is_called("shell|bash|terminal")
            || says(self.purpose(), RUNS)
                && says(self.purpose(), "command|commands|shell|bash|process|program|script")
    }

    /// Whether it says that it runs code.
    pub fn runs_code(&self) -> bool {
        says(self.purpose(), RUNS)
            && says(self.purpose(), "code|script|scripts|javascript|js|python|snippet")
    }

    /// Whether it says that what it runs is restricted.
    pub fn limits_execution(&self) -> bool {
        let limited = "sandbox|sandboxed|restricted|isolated|allowlist|allowlisted|whitelist|\
            whitelisted|allowed commands|only allowed|approved|read-only";
        let denied = "no sandbox|not sandbox|not a sandbox|without sandbox|without a sandbox|\
            not isolated|not restricted|outside the sandbox";
        (says(self.purpose(), limited) || self.runs_one_program()) && !holds(&self.prose, denied)
    }

    /// Whether it says that its commands are those of one program, as in "runs AWS commands".
    fn runs_one_program(&self) -> bool {
        let general =
            "shell command|any command|arbitrary|terminal|bash|system command|container|pod|device";
        let is_named =
            |program| holds(self.purpose(), &format!(" {program} command| {program} cli command"));
        PROGRAMS.split('|').any(is_named) && !holds(self.purpose(), general)
    }

    /// Whether it says that it reads any local file.
    pub fn reads_any_file(&self) -> bool {
        let any = "any file|any local file|any path|any directory|any folder|arbitrary file|\
            arbitrary files|arbitrary path|arbitrary paths|anywhere on";
        let local = self.is_called("read|list|cat")
            && says(self.purpose(), "local file system|local filesystem");
        local || says(self.purpose(), any) && !says(self.purpose(), "in|inside|within|under")
    }

    /// Whether it says that paths must lie in certain folders.
    pub fn confines_paths(&self) -> bool {
        holds(
            &self.prose,
            "allowed director|allowed folder|allowed path|allowed root|within the workspace|\
             inside the workspace|only files in|only files under|only files within|only works within|must be inside|must be within|\
             within the project|inside the project|in the vault|sandbox director",
        )
    }

    /// Whether that limit is a list for the user to set, which may well be empty.
    pub fn leaves_folders_to_user(&self) -> bool {
        holds(
            &self.prose,
            "allowed directories|alloweddirectories|allowed folders|allowed paths|allowed roots|\
             if configured|when configured|if set|when set",
        )
    }

    /// Whether it shows that its backend holds more than a caller is meant to reach: it keeps data
    /// back, or the backend issues credentials.
    pub fn withholds_backend_data(&self) -> bool {
        let is_key = self.is_called("api|access") && self.is_called("key|token");
        let issues = self.is_called("create|issue|rotate")
            && (is_key || self.is_called("secret|credential|credentials"));
        let kept = "redacted|masked|never returned|allowlist|allowed project|allowed repo";
        issues || holds(&self.prose, kept)
    }

    /// Whether it says that only certain addresses are allowed.
    pub fn limits_addresses(&self) -> bool {
        holds(
            &self.prose,
            "public url|public web|public internet|public address|only public|allowed domain|\
             allowed host|private address|private ip|internal address|ssrf",
        )
    }

    /// Whether it says that it runs only statements that read.
    pub fn is_read_only_sql(&self) -> bool {
        let is_optional =
            holds(&self.prose, "unless|by default|read-only mode|if enabled|when enabled");
        holds(self.purpose(), "read-only|read only|readonly|only select|select queries only")
            && !is_optional
    }

    /// Whether it says that it drives a browser.
    pub fn drives_browser(&self) -> bool {
        self.is_called("browser|navigate")
            || says(self.purpose(), "browser tab|headless browser|in the browser")
    }

    /// Whether it says that it returns the environment, secrets included.
    pub fn returns_environment(&self) -> bool {
        let filtered =
            holds(&self.prose, "redact|masked|non-sensitive|non-secret|no secrets|without secrets");
        !filtered
            && self.is_called("env|environment|environ|printenv|getenv")
            && holds(self.purpose(), "environment|env var")
    }
}

#[cfg(test)]
mod tests {
    use mcp_assay_plugin::Value;

    use super::*;

    fn tool(name: &str, description: &str) -> Tool {
        Tool::described(name, description, Value::Null)
    }

    #[test]
    fn a_calculator_does_not_declare_code() {
        assert!(!tool("calculate", "Evaluates a math expression.").runs_code());
        assert!(tool("run_python", "").runs_code());
    }

    #[test]
    fn a_denied_sandbox_is_no_limit() {
        assert!(tool("run_js", "Runs code in a sandbox.").limits_execution());
        assert!(!tool("run_js", "Runs code. This is not a sandbox.").limits_execution());
    }

    #[test]
    fn the_commands_of_one_program_are_a_limit() {
        assert!(tool("cloud", "Runs AWS CLI commands.").limits_execution());
        assert!(!tool("run", "Runs a shell command, such as a git command.").limits_execution());
    }

    #[test]
    fn any_file_in_a_folder_is_not_any_file() {
        assert!(tool("cat", "Returns any file on this machine.").reads_any_file());
        assert!(!tool("cat", "Returns any file in the notes folder.").reads_any_file());
        assert!(!tool("attach", "Uploads the file at an absolute path.").reads_any_file());
    }
}
