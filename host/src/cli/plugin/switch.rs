//! `plugin remove`, `disable` and `enable`.

use anyhow::{Result, ensure};
use mcp_assay_plugins::{Installed, built_ins};

use super::{data_dir, print_lines};

pub fn remove(name: &str) -> Result<()> {
    Installed::update(&data_dir()?, |installed| {
        check_known(installed, name)?;
        ensure!(
            installed.get(name).is_some(),
            "{name} is built in; switch it off with `mcp-assay plugin disable {name}`"
        );
        installed.remove(name);
        Ok(())
    })?;
    print_lines(&[format!("Removed {name}.")])
}

pub fn set_disabled(name: &str, disabled: bool) -> Result<()> {
    Installed::update(&data_dir()?, |installed| {
        check_known(installed, name)?;
        installed.set_disabled(name, disabled);
        Ok(())
    })?;
    print_lines(&[format!("Switched {name} {}.", if disabled { "off" } else { "on" })])
}

fn check_known(installed: &Installed, name: &str) -> Result<()> {
    let mut names: Vec<_> = built_ins()?.iter().map(|file| file.manifest().name.clone()).collect();
    names.extend(installed.plugins().iter().map(|plugin| plugin.name.clone()));
    let is_known = names.iter().any(|known| known == name);
    ensure!(is_known, "no plugin is named `{name}`; there are: {}", names.join(", "));
    Ok(())
}
