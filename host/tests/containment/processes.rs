//! Keeps track of every process that an audit has started.

use std::{collections::BTreeMap, fs};

/// By process id, with the time at which it started, because ids are used again.
#[derive(Default)]
pub struct Family(BTreeMap<u32, u64>);

/// The parent and the starting time of a process that is not a zombie.
fn stat(pid: u32) -> Option<(u32, u64)> {
    let text = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    let fields: Vec<_> = text.rsplit_once(") ")?.1.split(' ').collect();
    (!["Z", "X"].contains(&fields[0]))
        .then_some((fields[1].parse().ok()?, fields[19].parse().ok()?))
}

fn command_line(pid: u32) -> String {
    let bytes = fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
    String::from_utf8_lossy(&bytes).replace('\0', " ")
}

impl Family {
    /// Adds each process that has `word` in its command line, and the children of the known ones.
    pub fn look(&mut self, word: &str) {
        let entries = fs::read_dir("/proc").unwrap().flatten();
        for pid in entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()) {
            let Some((parent, started)) = stat(pid) else { continue };
            if self.is_alive(parent) || command_line(pid).contains(word) {
                self.0.insert(pid, started);
            }
        }
    }

    fn is_alive(&self, pid: u32) -> bool {
        self.0.get(&pid).is_some_and(|known| stat(pid).is_some_and(|(_, now)| now == *known))
    }

    pub fn survivors(&self) -> Vec<String> {
        let alive = self.0.keys().filter(|pid| self.is_alive(**pid));
        alive.map(|pid| format!("process {pid}: {}", command_line(*pid))).collect()
    }
}
