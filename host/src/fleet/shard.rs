//! Splits a list between machines that do not talk to each other.

use std::str::FromStr;

use mcp_assay_types::fingerprint;

/// Kubernetes sets it in each pod of an Indexed Job.
const INDEX_VARIABLE: &str = "JOB_COMPLETION_INDEX";

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shard {
    index: u64,
    count: u64,
}

impl Shard {
    /// Goes by the name alone, so that shards agree even if the list changes between their starts.
    pub fn holds(self, name: &str) -> bool {
        let number = u64::from_str_radix(&fingerprint(&[Some(name)]), 16).unwrap_or_default();
        number % self.count == self.index
    }

    fn parse(text: &str, job_index: Option<&str>) -> Result<Self, String> {
        let (index, count) = text.split_once('/').unwrap_or(("", text));
        let index = Some(index).filter(|index| !index.is_empty()).or(job_index);
        let index =
            index.ok_or(format!("give I/N, such as 0/4; N alone needs {INDEX_VARIABLE}"))?;
        match (index.trim().parse(), count.trim().parse()) {
            (Ok(index), Ok(count)) if index < count => Ok(Self { index, count }),
            (Ok(index), Ok(count @ 1..)) => {
                Err(format!("there is no shard {index}; those of {count} are 0 to {}", count - 1))
            }
            _ => Err("give two whole numbers, such as 0/4".into()),
        }
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::parse(text, std::env::var(INDEX_VARIABLE).ok().as_deref())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_name_is_in_one_shard_and_the_shards_are_even() {
        let mut sizes = [0; 4];
        for name in (0..4000).map(|number| format!("server-{number}")) {
            let holders: Vec<_> =
                (0..4).filter(|index| Shard { index: *index, count: 4 }.holds(&name)).collect();
            assert_eq!(holders.len(), 1);
            sizes[holders[0] as usize] += 1;
        }
        assert!(sizes.iter().all(|size| (900..1100).contains(size)), "{sizes:?}");
    }

    #[test]
    fn the_job_supplies_a_missing_index() {
        assert_eq!(Shard::parse("4", Some("2")), Ok(Shard { index: 2, count: 4 }));
        assert_eq!(Shard::parse("1/4", Some("2")), Ok(Shard { index: 1, count: 4 }));
        assert!(Shard::parse("4", None).unwrap_err().contains(INDEX_VARIABLE));
        assert!(Shard::parse("4/4", None).unwrap_err().contains("0 to 3"));
        assert!(Shard::parse("0/0", None).is_err());
    }
}
