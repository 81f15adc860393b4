//! Keeps track of the processes below one process, and of what they hold.

use std::{
    collections::{HashMap, HashSet},
    fs,
    os::unix::fs::MetadataExt,
    time::Duration,
};

use super::spawn::{DYING_TIME, Handle, share_descriptors};

/// What `/proc/PID/stat` says.
#[derive(Clone, Copy)]
struct Stat {
    parent: u32,
    threads: u64,
    /// Its own, and those of the children that it has reaped.
    ticks: u64,
    started: u64,
    resident_pages: u64,
}

impl Stat {
    fn of(pid: u32) -> Option<Self> {
        let bytes = fs::read(format!("/proc/{pid}/stat")).ok()?;
        let text = String::from_utf8_lossy(&bytes);
        // The process chooses its name, brackets and all.
        let fields: Vec<&str> = text.rsplit_once(") ")?.1.split(' ').collect();
        let field = |number: usize| fields.get(number - 3)?.parse::<u64>().ok();
        Some(Self {
            parent: field(4)? as u32,
            threads: field(20)?,
            ticks: (14..=17).filter_map(field).sum(),
            started: field(22)?,
            resident_pages: field(24)?,
        })
    }
}

/// The bytes in files that are open and have no name.
#[derive(Clone, Copy, Default)]
pub struct Nameless {
    pub in_memory: u64,
    pub on_disk: u64,
}

pub struct Census {
    root: u32,
    /// The root, and what is below it.
    members: HashMap<u32, Stat>,
    strangers: HashSet<u32>,
}

impl Census {
    pub fn below(root: u32) -> Self {
        let members = Stat::of(root).map(|stat| (root, stat)).into_iter().collect();
        Self { root, members, strangers: HashSet::from([0]) }
    }

    /// Reads the processes that are new or ours, and no others.
    pub fn refresh(&mut self) {
        self.members.retain(|pid, known| {
            Stat::of(*pid)
                .filter(|now| now.started == known.started)
                .map(|now| *known = now)
                .is_some()
        });
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        let present: HashSet<u32> =
            entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
        self.strangers.retain(|pid| *pid == 0 || present.contains(pid));
        let is_new = |pid: &u32| !self.members.contains_key(pid) && !self.strangers.contains(pid);
        let mut new: Vec<_> = present
            .into_iter()
            .filter(is_new)
            .filter_map(|pid| Some((pid, Stat::of(pid)?)))
            .collect();
        // Parents come first. A process whose parent was missed waits for the next round.
        new.sort_unstable_by_key(|(pid, stat)| (stat.started, *pid));
        for (pid, stat) in new {
            if self.members.contains_key(&stat.parent) {
                self.members.insert(pid, stat);
            } else if self.strangers.contains(&stat.parent) {
                self.strangers.insert(pid);
            }
        }
    }

    /// Threads and zombies included.
    pub fn tasks(&self) -> u64 {
        self.members.values().map(|stat| stat.threads).sum()
    }

    pub fn processor_time(&self) -> Duration {
        // Linux gives these in hundredths of a second on every platform that we run on.
        Duration::from_millis(10 * self.members.values().map(|stat| stat.ticks).sum::<u64>())
    }

    /// Cheap, and counts a shared page once for each process that has it.
    pub fn resident_at_most(&self) -> u64 {
        let page = nix::unistd::sysconf(nix::unistd::SysconfVar::PAGE_SIZE).ok().flatten();
        let pages: u64 = self.members.values().map(|stat| stat.resident_pages).sum();
        pages * page.unwrap_or(4096) as u64
    }

    /// The memory that no file on disk backs. Files in memory may be mapped or not.
    pub fn memory(&self, nameless: Nameless) -> u64 {
        let (mut private, mut shared) = (0, 0);
        for pid in self.members.keys() {
            let read = |name| fs::read(format!("/proc/{pid}/{name}")).ok();
            let bytes = read("smaps_rollup").or_else(|| read("status")).unwrap_or_default();
            for line in String::from_utf8_lossy(&bytes).lines() {
                let mut words = line.split_whitespace();
                let (name, kilobytes) = (words.next(), words.next().and_then(|n| n.parse().ok()));
                match name {
                    Some("Pss_Anon:" | "RssAnon:" | "SwapPss:") => {
                        private += kilobytes.unwrap_or(0)
                    }
                    Some("Pss_Shmem:" | "RssShmem:") => shared += kilobytes.unwrap_or(0_u64),
                    _ => {}
                }
            }
        }
        (private << 10) + (shared << 10).max(nameless.in_memory)
    }

    pub fn nameless(&self) -> Nameless {
        let (mut nameless, mut seen) = (Nameless::default(), HashSet::new());
        // gVisor has a process for each of the program's, all with the same hundreds of files.
        let owners = self.members.iter().filter(|(pid, stat)| {
            !self.members.contains_key(&stat.parent) || !share_descriptors(**pid, stat.parent)
        });
        let folders = owners.filter_map(|(pid, _)| fs::read_dir(format!("/proc/{pid}/fd")).ok());
        for link in folders.flatten().flatten().map(|entry| entry.path()) {
            let Ok(file) = fs::metadata(&link) else { continue };
            if file.is_file() && file.nlink() == 0 && seen.insert((file.dev(), file.ino())) {
                let name = fs::read_link(&link).unwrap_or_default();
                match name.to_string_lossy().starts_with("/memfd:") {
                    true => nameless.in_memory += file.blocks() * 512,
                    false => nameless.on_disk += file.blocks() * 512,
                }
            }
        }
        nameless
    }

    /// Kills all but the root, and waits for them. What they start meanwhile dies with the agent.
    pub fn kill_all(&mut self) {
        if self.members.is_empty() {
            return;
        }
        self.refresh();
        let mut doomed: Vec<_> =
            self.members.drain().filter(|(pid, _)| *pid != self.root).collect();
        doomed.sort_unstable_by_key(|(pid, stat)| (stat.started, *pid));
        let handle = |(pid, known): &(u32, Stat)| {
            let handle = Handle::open(*pid).ok()?;
            (Stat::of(*pid)?.started == known.started).then_some(handle)
        };
        doomed.iter().filter_map(handle).for_each(|handle| handle.kill());
        doomed.iter().filter_map(handle).all(|handle| handle.ends_within(DYING_TIME));
    }
}
