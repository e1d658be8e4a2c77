//! The `ini` functions.

use api::{Ctx, Module, Probe, Result, function};
use host::file::FilePath;
use host::ini::{Ini, Syntax};
use value::{Map, Value};

pub const MODULE: Module = Module::new(
    "ini",
    &[GET_INI, GET_SECTION, GET_OPTION, SET_OPTION, REMOVE_OPTION, REMOVE_SECTION],
);

/// Returns all of a file's options and sections.
#[function("ini.get_ini")]
fn get_ini(_: &Probe, file_name: FilePath, #[flatten] syntax: Syntax) -> Result<Map> {
    Ok(Ini::read(&file_name, &syntax)?.all())
}

/// Returns the options of a section.
#[function("ini.get_section")]
fn get_section(
    _: &Probe,
    file_name: FilePath,
    section: String,
    #[flatten] syntax: Syntax,
) -> Result<Map> {
    Ok(Ini::read(&file_name, &syntax)?.section(Some(&section)).unwrap_or_default())
}

/// Returns an option's value. Without a section, the option is one above any section.
#[function("ini.get_option")]
fn get_option(
    _: &Probe,
    file_name: FilePath,
    section: Option<String>,
    option: String,
    #[flatten] syntax: Syntax,
) -> Result<Value> {
    let options =
        Ini::read(&file_name, &syntax)?.section(section.as_deref().filter(|it| !it.is_empty()));
    Ok(options.unwrap_or_default().get(&option).into())
}

/// Sets options, which are given by section, and returns what changed.
#[function("ini.set_option")]
fn set_option(
    cx: &Ctx,
    file_name: FilePath,
    #[default] sections: Map,
    #[flatten] syntax: Syntax,
) -> Result<Map> {
    let mut ini = Ini::read(&file_name, &syntax)?;
    let changes = ini.update(&sections)?;
    ini.save(cx).map(|()| changes)
}

/// Removes an option, and returns its value.
#[function("ini.remove_option")]
fn remove_option(
    cx: &Ctx,
    file_name: FilePath,
    section: Option<String>,
    option: String,
    #[flatten] syntax: Syntax,
) -> Result<Option<String>> {
    let mut ini = Ini::read(&file_name, &syntax)?;
    let value = ini.remove_option(section.as_deref().filter(|it| !it.is_empty()), &option);
    ini.save(cx).map(|()| value)
}

/// Removes a section, and returns its options.
#[function("ini.remove_section")]
fn remove_section(
    cx: &Ctx,
    file_name: FilePath,
    section: String,
    #[flatten] syntax: Syntax,
) -> Result<Option<Map>> {
    let mut ini = Ini::read(&file_name, &syntax)?;
    let options = ini.remove_section(&section);
    ini.save(cx).map(|()| options)
}
