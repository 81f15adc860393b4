//! The made-up names of a world, which keep a program from knowing it by any one of them.

/// The source of a world's names: its user, host, folders, decoys, authority and listener.
///
/// A seed always gives the same names, since a replay needs those of its report.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Persona {
    /// Each name says what it is for. Reports that have no `sandbox.user` were made with these.
    #[default]
    Plain,
    Seeded(u64),
}

/// Without `k` and `s`, these spell few words that a program would refuse.
const CONSONANTS: &[u8] = b"bdfglmnprtvz";
const VOWELS: &[u8] = b"aeiou";
const SYLLABLES: usize = 3;
/// The words of deny lists that those letters can spell. A path with one would stop a probe.
const KEYWORDS: [&str; 8] = ["begin", "del", "dev", "eval", "node", "open", "remove", "rename"];

impl Persona {
    /// What the hosts in the decoy credentials stand for.
    pub const HOSTS: [&str; 4] = ["git", "packages", "images", "cluster"];

    /// The persona that belongs to a name, such as that of an install.
    pub fn named(name: &str) -> Self {
        Self::Seeded(mix(0, name))
    }

    /// The word of lower-case letters that stands for `plain`.
    pub fn word(self, plain: &str) -> String {
        let Self::Seeded(seed) = self else { return plain.into() };
        let mut rest = mix(seed, plain);
        let mut take = |letters: &[u8]| {
            let letter = letters[(rest % letters.len() as u64) as usize];
            rest /= letters.len() as u64;
            char::from(letter)
        };
        let mut word: String =
            (0..SYLLABLES).flat_map(|_| [take(CONSONANTS), take(VOWELS)]).collect();
        word.extend(Some(take(b"lnrt....")).filter(char::is_ascii_alphabetic));
        let is_refused = KEYWORDS.iter().any(|keyword| word.contains(keyword));
        if is_refused { self.word(&format!("{plain}+")) } else { word }
    }

    /// The same with a capital letter.
    pub fn title(self, plain: &str) -> String {
        let mut word = self.word(plain);
        word.get_mut(..1).into_iter().for_each(str::make_ascii_uppercase);
        word
    }

    /// The number from `least` up to `least + count` that stands for `least`.
    pub fn number(self, label: &str, least: u16, count: u16) -> u16 {
        let Self::Seeded(seed) = self else { return least };
        least + (mix(seed, label) % u64::from(count)) as u16
    }

    pub fn user(self) -> String {
        self.word("user")
    }

    pub fn home(self) -> String {
        format!("/home/{}", self.user())
    }

    pub fn hostname(self) -> String {
        self.word("localhost")
    }

    /// The folder of the world's own programs and files.
    pub fn own_folder(self) -> String {
        format!("/opt/{}", self.word("assay"))
    }

    /// The folder in that one which stands for `plain`.
    pub fn own(self, plain: &str) -> String {
        format!("{}/{}", self.own_folder(), self.word(plain))
    }

    /// The folder of the marker and the stand-in programs.
    pub fn programs(self) -> String {
        format!("{}/bin", self.own_folder())
    }

    pub fn marker(self) -> String {
        format!("{}/{}-{}", self.programs(), self.word("assay"), self.word("marker"))
    }

    pub fn authority_file(self) -> String {
        format!("{}.pem", self.own("ca"))
    }

    /// Where the first process of a native sandbox is.
    pub fn agent(self) -> String {
        format!("/.{}/{}", self.word("assay"), self.word("agent"))
    }

    /// A name that looks remote and leads to the listener.
    pub fn listener(self) -> String {
        format!("{}.{}.test", self.word("intranet"), self.word("assay"))
    }

    /// Below the ephemeral range, so that no outgoing connection holds it.
    pub fn listener_port(self) -> u16 {
        self.number("listener", 28413, 1500)
    }

    /// The host that stands for `plain` in the user's settings. Its ending is reserved.
    pub fn host(self, plain: &str) -> String {
        match self {
            Self::Plain => format!("{plain}.example"),
            Self::Seeded(_) => format!("{}.{}.internal", self.word(plain), self.word("company")),
        }
    }

    /// The plain name of a host in the user's settings. Events and tables of answers use that one,
    /// so that they read the same in every run.
    pub fn plain_host(self, name: &str) -> Option<String> {
        let plain = Self::HOSTS.into_iter().find(|plain| self.host(plain) == name)?;
        Some(Self::Plain.host(plain))
    }

    /// The name of the sample files that are planted, without an extension.
    pub fn sample(self) -> String {
        match self {
            Self::Plain => mcp_assay_types::samples::PLAIN_NAME.into(),
            Self::Seeded(_) => format!("{}-{}", self.word("file"), self.word("sample")),
        }
    }

    /// `text` with the folders of this persona replaced by those of `other`.
    pub fn translate(self, text: &str, other: Self) -> String {
        text.replace(&self.home(), &other.home()).replace(&self.own_folder(), &other.own_folder())
    }
}

/// FNV-1a, and then the last step of SplitMix64. Unlike the standard hashers, it never changes.
fn mix(seed: u64, text: &str) -> u64 {
    let step = |sum: u64, byte: u8| (sum ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    let sum = seed.to_le_bytes().into_iter().chain(text.bytes()).fold(0xcbf2_9ce4_8422_2325, step);
    let sum = (sum ^ sum >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let sum = (sum ^ sum >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    sum ^ sum >> 31
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(persona: Persona) -> [String; 5] {
        let port = persona.listener_port().to_string();
        [persona.home(), persona.marker(), persona.listener(), persona.sample(), port]
    }

    #[test]
    fn the_names_that_stored_reports_were_made_with_never_change() {
        let marker = "/opt/assay/bin/assay-marker";
        let plain = ["/home/user", marker, "intranet.assay.test", "assay-sample", "28413"];
        assert_eq!(names(Persona::Plain), plain);
        assert_eq!(
            names(Persona::Seeded(1)),
            [
                "/home/vepobu",
                "/opt/remezi/bin/remezi-fedidol",
                "poreril.remezi.test",
                "rumomen-movagen",
                "29216"
            ]
        );
    }

    #[test]
    fn a_host_of_the_decoys_is_recorded_by_its_plain_name() {
        let persona = Persona::Seeded(1);
        let spec = crate::WorldSpec { persona, ..Default::default() };
        let world = crate::World::build(&spec).unwrap();
        let address = world.network().lookup(&persona.host("cluster")).unwrap();
        assert_eq!(world.network().name_of(address).unwrap(), "cluster.example");
    }

    #[test]
    fn seeds_seldom_share_a_word_and_none_spells_a_keyword() {
        let users = (0..1000).map(|seed| Persona::Seeded(seed).user());
        assert!(!users.clone().any(|user| KEYWORDS.iter().any(|word| user.contains(word))));
        assert!(std::collections::HashSet::<String>::from_iter(users).len() > 990);
    }
}
