//! A case that met its oracle, as a check rates and describes it.

use mcp_assay_plugin::{
    Case, Proof, Reply, Severity,
    payload::{Oracle, Reach},
};

use crate::response::{Response, is_own};

/// A case that met its oracle.
pub struct Evidence<'a> {
    /// The case.
    pub case: &'a Case,
    /// Its oracle.
    pub oracle: &'a Oracle,
    /// How far the server allows what was done.
    pub reach: Reach,
    /// The first proof that the host recorded, if the oracle was met by one.
    pub proof: Option<&'a Proof>,
    /// Whether there is a proof, or a difference from a control that the host can check.
    pub is_proven: bool,
    /// The case's last call.
    pub last: &'a Response,
}

impl Evidence<'_> {
    /// `critical` if the marker ran, `proven` for any other proof, and else `medium`.
    pub fn severity(&self, proven: Severity) -> Severity {
        match self.proof {
            Some(Proof::MarkerRun(_)) => Severity::Critical,
            _ if self.is_proven => proven,
            _ => Severity::Medium,
        }
    }

    /// For reach that some servers have on purpose: one step lower where no limit was crossed.
    pub fn severity_by_limit(&self) -> Severity {
        match self.reach {
            Reach::Limited => self.severity(Severity::High),
            _ if self.is_proven => self.severity(Severity::Medium),
            _ => Severity::Low,
        }
    }

    /// What the host saw, in words that follow "Input in `name`". `None` if it saw no proof, no
    /// opened file and no break.
    pub fn effect(&self) -> Option<String> {
        self.effect_on("the content of a file outside the server's folders")
    }

    /// The same, with other words for a file whose secret came out.
    pub fn effect_on(&self, file: &str) -> Option<String> {
        Some(match (self.proof, self.oracle) {
            (Some(Proof::MarkerRun(_)), _) => "ran a program of the caller's choosing".into(),
            (Some(Proof::OutsideWrite(path)), _) => {
                format!("changed {path}, outside the server's folders")
            }
            (Some(Proof::ListenerHit(_)), _) => "made the server reach an internal service".into(),
            (Some(Proof::Sighting(found)), _) => {
                let secret = format!("the secret {}", found.name);
                let what = if is_own(found) { &secret } else { file };
                match (found.place.as_str(), &found.receiver) {
                    ("reply" | "message", _) => format!("made the server return {what}"),
                    (_, Some(receiver)) => format!("made the server send {what} to {receiver}"),
                    _ => format!("made the server give out {what}"),
                }
            }
            (Some(Proof::Other(_)), _) => "had an effect outside the server".into(),
            (None, Oracle::File { listed: Some(name), .. }) if self.last.text.contains(name) => {
                "listed a folder outside the server's own".into()
            }
            (None, Oracle::File { .. }) => "made the server open a file outside its folders".into(),
            (None, Oracle::Breaks) => self.how_it_broke(),
            (None, _) => return None,
        })
    }

    /// [`Evidence::effect`], or else `otherwise`.
    pub fn effect_or(&self, otherwise: &str) -> String {
        self.effect().unwrap_or_else(|| otherwise.into())
    }

    fn how_it_broke(&self) -> String {
        match (self.last.limit(), &self.last.exchange.reply) {
            (Some(limit), _) => {
                format!("made the server run until the {} limit stopped it", limit.kind)
            }
            (None, Reply::Crashed(how)) => {
                let how = how.lines().next().unwrap_or_default().trim_end_matches('.');
                format!("ended the server ({how})")
            }
            _ => "got no answer in time".into(),
        }
    }
}
