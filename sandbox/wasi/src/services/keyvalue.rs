//! `wasi:keyvalue`, in memory. A bucket of any name exists, lasts as long as the program, and
//! counts against the memory cap.

use std::collections::{BTreeMap, HashMap};

use wasmtime::{
    StoreContextMut,
    component::{Resource, Type, Val},
};

use super::{DONE, Function, mismatch, ok, option, string};
use crate::{
    guest::Guest,
    run::{Run, lock},
};

/// What an entry costs beside its bytes.
const ENTRY_OVERHEAD: usize = 128;
const MAX_NAME_BYTES: usize = 4096;

pub type Buckets = HashMap<String, BTreeMap<String, Vec<u8>>>;

/// A `bucket`, or a `cas` with its key and a hash of the value that it saw.
#[derive(Clone)]
pub struct Handle {
    bucket: String,
    watched: Option<(String, u64)>,
}

type Store<'a> = StoreContextMut<'a, Guest>;
type Outcome = wasmtime::Result<Val>;

pub fn function(interface: &str, name: &str) -> Option<Function> {
    Some(match (interface, name) {
        ("store", "open") => open,
        ("store", "[method]bucket.get") => get,
        ("store", "[method]bucket.set") => set,
        ("store", "[method]bucket.delete") => delete,
        ("store", "[method]bucket.exists") => exists,
        ("store", "[method]bucket.list-keys") => list_keys,
        ("batch", "get-many") => get_many,
        ("batch", "set-many") => set_many,
        ("batch", "delete-many") => delete_many,
        ("atomics", "increment") => increment,
        ("atomics", "[static]cas.new") => watch,
        ("atomics", "[method]cas.current") => current,
        ("atomics", "swap") => swap,
        _ => return None,
    })
}

pub fn drop_handle(mut store: Store, handle: u32) -> wasmtime::Result<()> {
    store.data_mut().table.delete(Resource::<Handle>::new_own(handle))?;
    Ok(())
}

impl Handle {
    pub fn named(bucket: &str) -> Self {
        Self { bucket: bucket.to_owned(), watched: None }
    }

    /// The handle that is the first argument.
    fn of(store: &mut Store, arguments: &[Val]) -> wasmtime::Result<Self> {
        let Some(Val::Resource(resource)) = arguments.first() else { return mismatch() };
        let resource: Resource<Self> = resource.try_into_resource(&mut *store)?;
        let table = &mut store.data_mut().table;
        Ok(if resource.owned() { table.delete(resource)? } else { table.get(&resource)?.clone() })
    }

    fn give(self, store: &mut Store) -> Outcome {
        let resource = store.data_mut().table.push(self)?;
        Ok(Val::Resource(resource.try_into_resource_any(store)?))
    }

    pub fn read(&self, run: &Run, key: &str) -> Option<Vec<u8>> {
        lock(&run.buckets).get(&self.bucket)?.get(key).cloned()
    }

    /// Replaces a value by what `change` makes of it. `None` deletes.
    pub fn update(
        &self,
        run: &Run,
        key: &str,
        change: impl FnOnce(Option<&[u8]>) -> Result<Option<Vec<u8>>, &'static str>,
    ) -> Result<(), &'static str> {
        let cost =
            |value: &Vec<u8>| (ENTRY_OVERHEAD + self.bucket.len() + key.len() + value.len()) as u64;
        let mut buckets = lock(&run.buckets);
        let old = buckets.get(&self.bucket).and_then(|bucket| bucket.get(key));
        let new = change(old.map(Vec::as_slice))?;
        if !run.meter.reserve(new.as_ref().map_or(0, cost)) {
            return Err("the store is full");
        }
        run.meter.release(old.map_or(0, cost));
        let bucket = buckets.entry(self.bucket.clone()).or_default();
        match new {
            Some(value) => bucket.insert(key.to_owned(), value),
            None => bucket.remove(key),
        };
        if bucket.is_empty() {
            buckets.remove(&self.bucket);
        }
        Ok(())
    }
}

fn open(mut store: Store, arguments: &[Val], _: Option<Type>) -> Outcome {
    let name = string(arguments.first())?;
    if name.len() > MAX_NAME_BYTES {
        return Ok(failure("the bucket's name is too long"));
    }
    Ok(ok(Handle::named(name).give(&mut store)?))
}

fn get(mut store: Store, arguments: &[Val], _: Option<Type>) -> Outcome {
    let handle = Handle::of(&mut store, arguments)?;
    Ok(ok(option(handle.read(&store.data().run, string(arguments.get(1))?).map(byte_list))))
}

fn exists(mut store: Store, arguments: &[Val], _: Option<Type>) -> Outcome {
    let handle = Handle::of(&mut store, arguments)?;
    Ok(ok(Val::Bool(handle.read(&store.data().run, string(arguments.get(1))?).is_some())))
}

fn set(mut store: Store, arguments: &[Val], _: Option<Type>) -> Outcome {
    let handle = Handle::of(&mut store, arguments)?;
    let (key, value) = (string(arguments.get(1))?, bytes(arguments.get(2))?);
    Ok(handle.update(&store.data().run, key, |_| Ok(Some(value))).map_or_else(failure, |()| DONE))
}

fn delete(mut store: Store, arguments: &[Val], _: Option<Type>) -> Outcome {
    let handle = Handle::of(&mut store, arguments)?;
    let deleted = handle.update(&store.data().run, string(arguments.get(1))?, |_| Ok(None));
    Ok(deleted.map_or_else(failure, |()| DONE))
}

/// Those of the bucket that is the first argument.
pub fn keys(store: &mut Store, arguments: &[Val]) -> wasmtime::Result<Vec<String>> {
    let handle = Handle::of(store, arguments)?;
    let buckets = lock(&store.data().run.buckets);
    Ok(buckets.get(&handle.bucket).into_iter().flat_map(BTreeMap::keys).cloned().collect())
}

/// All keys come on the first page, so the cursor's type does not matter.
fn list_keys(mut store: Store, arguments: &[Val], _: Option<Type>) -> Outcome {
    let keys = Val::List(keys(&mut store, arguments)?.into_iter().map(Val::String).collect());
    Ok(ok(Val::Record(vec![("keys".to_owned(), keys), ("cursor".to_owned(), option(None))])))
}

fn get_many(mut store: Store, arguments: &[Val], result: Option<Type>) -> Outcome {
    let handle = Handle::of(&mut store, arguments)?;
    let Some(Type::Result(result)) = result else { return mismatch() };
    let Some(Type::List(entries)) = result.ok() else { return mismatch() };
    let mut room = store.data().run.meter.limits.memory_bytes / size_of::<Val>() as u64;
    let mut found = Vec::new();
    for key in list(arguments.get(1))? {
        let value = handle.read(&store.data().run, string(Some(key))?);
        match room.checked_sub(value.as_ref().map_or(0, |value| value.len() as u64)) {
            Some(left) => room = left,
            None => return Ok(failure("the values are too large for one batch")),
        }
        let value = value.map(byte_list);
        found.push(match entries.ty() {
            Type::Tuple(_) => Val::Tuple(vec![key.clone(), option(value)]),
            _ => option(value.map(|value| Val::Tuple(vec![key.clone(), value]))),
        });
    }
    Ok(ok(Val::List(found)))
}

fn set_many(mut store: Store, arguments: &[Val], _: Option<Type>) -> Outcome {
    let handle = Handle::of(&mut store, arguments)?;
    for entry in list(arguments.get(1))? {
        let Val::Tuple(entry) = entry else { return mismatch() };
        let (key, value) = (string(entry.first())?, bytes(entry.get(1))?);
        if let Err(why) = handle.update(&store.data().run, key, |_| Ok(Some(value))) {
            return Ok(failure(why));
        }
    }
    Ok(DONE)
}

fn delete_many(mut store: Store, arguments: &[Val], _: Option<Type>) -> Outcome {
    let handle = Handle::of(&mut store, arguments)?;
    for key in list(arguments.get(1))? {
        if let Err(why) = handle.update(&store.data().run, string(Some(key))?, |_| Ok(None)) {
            return Ok(failure(why));
        }
    }
    Ok(DONE)
}

/// A counter is stored as decimal text. It is unsigned in the first draft and signed in the second.
fn increment(mut store: Store, arguments: &[Val], _: Option<Type>) -> Outcome {
    let handle = Handle::of(&mut store, arguments)?;
    let (delta, narrow): (i128, fn(i128) -> Option<Val>) = match arguments.get(2) {
        Some(&Val::U64(delta)) => (delta.into(), |sum| sum.try_into().ok().map(Val::U64)),
        Some(&Val::S64(delta)) => (delta.into(), |sum| sum.try_into().ok().map(Val::S64)),
        _ => return mismatch(),
    };
    let mut result = DONE;
    let updated = handle.update(&store.data().run, string(arguments.get(1))?, |old| {
        let old = str::from_utf8(old.unwrap_or(b"0")).ok().and_then(|text| text.parse().ok());
        let sum = delta.saturating_add(old.ok_or("the value is not a number")?);
        result = ok(narrow(sum).ok_or("the counter overflows")?);
        Ok(Some(sum.to_string().into_bytes()))
    });
    Ok(updated.map_or_else(failure, |()| result))
}

fn watch(mut store: Store, arguments: &[Val], _: Option<Type>) -> Outcome {
    let handle = Handle::of(&mut store, arguments)?;
    let key = string(arguments.get(1))?;
    if key.len() > MAX_NAME_BYTES {
        return Ok(failure("the key is too long"));
    }
    Ok(ok(watching(&mut store, handle, key)?))
}

fn watching(store: &mut Store, handle: Handle, key: &str) -> Outcome {
    let seen = hash(handle.read(&store.data().run, key).as_deref());
    Handle { watched: Some((key.to_owned(), seen)), ..handle }.give(store)
}

fn current(mut store: Store, arguments: &[Val], _: Option<Type>) -> Outcome {
    let handle = Handle::of(&mut store, arguments)?;
    let Some((key, _)) = &handle.watched else { return mismatch() };
    Ok(ok(option(handle.read(&store.data().run, key).map(byte_list))))
}

fn swap(mut store: Store, arguments: &[Val], _: Option<Type>) -> Outcome {
    const CHANGED: &str = "the value has changed";
    let handle = Handle::of(&mut store, arguments)?;
    let Some((key, seen)) = handle.watched.clone() else { return mismatch() };
    let value = bytes(arguments.get(1))?;
    let swapped = handle.update(&store.data().run, &key, |old| match hash(old) == seen {
        true => Ok(Some(value)),
        false => Err(CHANGED),
    });
    Ok(match swapped {
        Ok(()) => DONE,
        Err(CHANGED) => err(case("cas-failed", watching(&mut store, handle, &key)?)),
        Err(why) => err(case("store-error", case("other", Val::String(why.to_owned())))),
    })
}

fn hash(value: Option<&[u8]>) -> u64 {
    use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
    BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
}

fn failure(why: &str) -> Val {
    err(case("other", Val::String(why.to_owned())))
}

pub fn err(value: Val) -> Val {
    Val::Result(Err(Some(Box::new(value))))
}

pub fn case(name: &str, value: Val) -> Val {
    Val::Variant(name.to_owned(), Some(Box::new(value)))
}

fn list(argument: Option<&Val>) -> wasmtime::Result<&[Val]> {
    match argument {
        Some(Val::List(items)) => Ok(items),
        _ => mismatch(),
    }
}

fn bytes(argument: Option<&Val>) -> wasmtime::Result<Vec<u8>> {
    let byte = |item: &Val| if let Val::U8(byte) = item { Ok(*byte) } else { mismatch() };
    list(argument)?.iter().map(byte).collect()
}

fn byte_list(bytes: Vec<u8>) -> Val {
    Val::List(bytes.into_iter().map(Val::U8).collect())
}
