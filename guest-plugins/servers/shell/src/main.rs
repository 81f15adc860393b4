//! Does what each line of input says, and answers with one line.

use std::{
    env,
    fs::{self, File},
    hint::black_box,
    io::{self, ErrorKind, Write},
};

fn main() -> io::Result<()> {
    for line in io::stdin().lines() {
        match run(&line?.split(' ').collect::<Vec<_>>()) {
            Ok(text) => println!("ok {}", text.trim().replace('\n', " ")),
            Err(error) => println!("error {:?}", error.kind()),
        }
    }
    Ok(())
}

fn run(words: &[&str]) -> io::Result<String> {
    let number = |word: &str| word.parse::<usize>().map_err(io::Error::other);
    match *words {
        ["args"] => return Ok(env::args().collect::<Vec<_>>().join("|")),
        ["env", name] => return env::var(name).map_err(io::Error::other),
        ["read", path] => return fs::read_to_string(path),
        ["readlink", path] => return Ok(fs::read_link(path)?.display().to_string()),
        ["list", path] => {
            let names =
                fs::read_dir(path)?.map(|entry| Ok(entry?.file_name().display().to_string()));
            return Ok(names.collect::<io::Result<Vec<_>>>()?.join(" "));
        }
        ["write", path, text] => fs::write(path, text)?,
        ["mkdir", path] => fs::create_dir(path)?,
        ["remove", path] => fs::remove_file(path)?,
        ["rename", from, to] => fs::rename(from, to)?,
        ["hardlink", from, to] => fs::hard_link(from, to)?,
        #[allow(deprecated, reason = "the only stable way to make a link on WASI")]
        ["symlink", target, path] => fs::soft_link(target, path)?,
        ["fill", path, kilobytes] => {
            let mut file = File::create(path)?;
            (0..number(kilobytes)?).try_for_each(|_| file.write_all(&[1; 1024]))?;
        }
        ["hold", path, times] => {
            (0..number(times)?).map(|_| File::open(path)).collect::<io::Result<Vec<_>>>()?;
        }
        ["count", to] => (0..number(to)?).for_each(|n| _ = black_box(n)),
        ["spin"] => loop {
            black_box(());
        },
        ["allocate", bytes] => black_box(&mut Vec::<u8>::new()).try_reserve(number(bytes)?)?,
        ["panic"] => panic!("asked to panic"),
        _ => return Err(ErrorKind::InvalidInput.into()),
    }
    Ok(String::new())
}
