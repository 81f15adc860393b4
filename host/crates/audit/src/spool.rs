//! Keeps the bulk of a long audit in a file without a name, and reads each part when it is needed.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom, Write},
    sync::{Arc, Mutex},
};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::DeserializeOwned};

use crate::{lock, secrets::Passwords};

/// This much JSON stays in memory, where it takes about five times the room.
const HELD_BYTES: usize = 1 << 20;

#[derive(Default)]
pub struct Spool {
    state: Mutex<State>,
    passwords: Option<Arc<Passwords>>,
}

#[derive(Default)]
struct State {
    held: usize,
    file: Option<File>,
}

/// A value in memory or in the spool. It is serialised as the value itself.
pub enum Stored<T> {
    Held(Arc<T>),
    Spooled { spool: Arc<Spool>, at: u64, length: u32 },
}

impl Spool {
    /// One that never writes these to the disk.
    pub fn without(passwords: Arc<Passwords>) -> Self {
        Self { passwords: Some(passwords), ..Self::default() }
    }

    /// A value stays in memory if the disk is full, or if it nests too deeply to be read back.
    pub fn store<T: Serialize + DeserializeOwned>(self: &Arc<Self>, value: Arc<T>) -> Stored<T> {
        let bytes = serde_json::to_vec(&value).expect("every key is a string");
        let mut state = lock(&self.state);
        if state.held + bytes.len() > HELD_BYTES
            && !self.passwords.as_ref().is_some_and(|passwords| passwords.are_in(&value))
            && let Ok(length) = bytes.len().try_into()
            && serde_json::from_slice::<T>(&bytes).is_ok()
            && let Ok(at) = state.append(&bytes)
        {
            return Stored::Spooled { spool: self.clone(), at, length };
        }
        state.held += bytes.len();
        Stored::Held(value)
    }

    fn read<T: DeserializeOwned>(&self, at: u64, length: u32) -> io::Result<T> {
        let mut bytes = vec![0; length as usize];
        if let Some(file) = &mut lock(&self.state).file {
            file.seek(SeekFrom::Start(at))?;
            file.read_exact(&mut bytes)?;
        }
        Ok(serde_json::from_slice(&bytes)?)
    }
}

impl State {
    fn append(&mut self, bytes: &[u8]) -> io::Result<u64> {
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(tempfile::tempfile()?),
        };
        let at = file.seek(SeekFrom::End(0))?;
        file.write_all(bytes)?;
        Ok(at)
    }
}

impl<T: DeserializeOwned> Stored<T> {
    pub fn get(&self) -> Arc<T> {
        match self {
            Self::Held(value) => value.clone(),
            Self::Spooled { spool, at, length } => {
                Arc::new(spool.read(*at, *length).expect("the temporary folder's disk works"))
            }
        }
    }
}

impl<T> Clone for Stored<T> {
    fn clone(&self) -> Self {
        match self {
            Self::Held(value) => Self::Held(value.clone()),
            &Self::Spooled { ref spool, at, length } => {
                Self::Spooled { spool: spool.clone(), at, length }
            }
        }
    }
}

impl<T: Default> Default for Stored<T> {
    fn default() -> Self {
        Self::Held(Arc::default())
    }
}

impl<T: Serialize + DeserializeOwned> Serialize for Stored<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.get().serialize(serializer)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Stored<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Arc::deserialize(deserializer).map(Self::Held)
    }
}

#[cfg(test)]
mod tests {
    use mcp_assay_sandbox::Secret;
    use serde_json::{Value, json};

    use super::*;
    use crate::PASSWORD;

    #[test]
    fn every_value_comes_back_and_only_the_first_and_the_deep_ones_stay_in_memory() {
        let spool = Arc::<Spool>::default();
        let long = |letter: &str| json!(letter.repeat(HELD_BYTES - 2));
        let deep = (0..200).fold(Value::Null, |inner, _| json!([inner]));
        let values = [long("a"), long("é"), deep, json!({"b": 0.1, "a": ["\0"]})];
        let stored = values.clone().map(|value| spool.store(Arc::new(value)));
        let is_held = stored.each_ref().map(|it| matches!(it, Stored::Held(_)));
        assert_eq!(is_held, [true, false, true, false]);
        assert_eq!(json!(stored), json!(values));
    }

    #[test]
    fn a_password_stays_in_memory() {
        let secret = Secret { name: "A".into(), kind: PASSWORD.into(), value: "Summer!24".into() };
        let spool = Arc::new(Spool::without(Arc::new(Passwords::among(&[secret]))));
        let is_held = ["Summer!24", "Winter!24"].map(|text| {
            let value = json!({"text": format!("{text}{}", " ".repeat(HELD_BYTES))});
            matches!(spool.store(Arc::new(value)), Stored::Held(_))
        });
        assert_eq!(is_held, [true, false]);
    }
}
