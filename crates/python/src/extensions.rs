//! Finds installed Salt extensions by their packaging data, without asking the interpreter.

use std::fs;
use std::path::{Path, PathBuf};

use config::Config;

use crate::catalog::text_of;

/// The folder of each extension, which holds `modules`, `states` and so on.
pub fn packages(config: &Config) -> Vec<PathBuf> {
    let settings = &config.python;
    let inherited = std::env::var_os("PYTHONPATH").unwrap_or_default();
    let inherited = std::env::split_paths(&inherited).filter(|path| path.is_absolute());
    let own = host::process::which(&settings.python_executable).map(|it| site_folders(&it));
    let sites =
        settings.python_path.iter().cloned().chain(inherited).chain(own.unwrap_or_default());
    sites.flat_map(|site| packages_in(&site)).collect()
}

/// Where `pip` installs for this interpreter, in a virtual environment or a distribution's layout.
fn site_folders(interpreter: &Path) -> Vec<PathBuf> {
    let prefix_of = |path: &Path| Some(path.parent()?.parent()?.to_owned());
    let real = interpreter.canonicalize().unwrap_or_else(|_| interpreter.into());
    let virtual_prefix = prefix_of(interpreter).filter(|it| it.join("pyvenv.cfg").is_file());
    let Some(prefix) = virtual_prefix.or_else(|| prefix_of(&real)) else { return Vec::new() };
    // Such as `python3.11`, which names the library too. Listing `/usr/lib` costs far more.
    let name = real.file_name().and_then(|it| it.to_str()).filter(|it| it.starts_with("python3."));
    let versions = match name {
        Some(name) => vec![name.to_owned()],
        None => names_in(&prefix.join("lib"), |name| name.starts_with("python3.")),
    };
    let of_version = |version: &String| {
        [
            format!("local/lib/{version}/dist-packages"),
            format!("local/lib/{version}/site-packages"),
            format!("lib/{version}/site-packages"),
        ]
    };
    let sites = versions.iter().flat_map(of_version).chain(["lib/python3/dist-packages".into()]);
    sites.map(|site| prefix.join(site)).collect()
}

fn names_in(folder: &Path, wanted: impl Fn(&str) -> bool) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries
        .filter_map(|it| it.file_name().into_string().ok())
        .filter(|it| wanted(it))
        .collect();
    names.sort();
    names
}

/// Only distributions with `salt` in their name are opened: a host may have hundreds of others.
fn packages_in(site: &Path) -> Vec<PathBuf> {
    let is_candidate = |name: &str| name.ends_with("-info") && name.to_lowercase().contains("salt");
    let declared = |name: String| entry_points(&text_of(&site.join(name).join("entry_points.txt")));
    let mut packages: Vec<_> =
        names_in(site, is_candidate).into_iter().flat_map(declared).collect();
    packages.dedup();
    packages.into_iter().map(|package| site.join(package)).collect()
}

/// An entry point names the package, or in the older form a function in one of its modules.
fn entry_points(listing: &str) -> Vec<PathBuf> {
    let lines = listing.lines().map(str::trim).skip_while(|line| *line != "[salt.loader]").skip(1);
    let package = |line: &str| {
        let target = line.split_once('=')?.1.trim();
        let package = match target.split_once(':') {
            Some((module, _)) => module.rsplit_once('.').map_or(module, |(package, _)| package),
            None => target,
        };
        Some(package.split('.').collect())
    };
    lines.take_while(|line| !line.starts_with('[')).filter_map(package).collect()
}

#[cfg(test)]
mod tests {
    use config::Role;
    use value::map;

    use super::*;

    #[test]
    fn both_forms_of_entry_point_lead_to_the_package() {
        let listing = "[console_scripts]\na = b:c\n\n[salt.loader]\nx = saltext.new\n\
                       module_dirs = saltext.old.loader:get_module_dirs\n[other]\nd = e";
        assert_eq!(entry_points(listing), ["saltext/new", "saltext/old"].map(PathBuf::from));
    }

    #[test]
    fn a_virtual_environment_is_searched_and_not_its_base() {
        let venv = tempfile::tempdir().unwrap();
        let site = venv.path().join("lib/python3.9/site-packages");
        fs::create_dir_all(site.join("saltext_x-1.dist-info")).unwrap();
        fs::write(site.join("saltext_x-1.dist-info/entry_points.txt"), "[salt.loader]\nx=a.x")
            .unwrap();
        fs::write(venv.path().join("pyvenv.cfg"), "").unwrap();
        fs::create_dir(venv.path().join("bin")).unwrap();
        let python = venv.path().join("bin/python3");
        std::os::unix::fs::symlink("/bin/sh", &python).unwrap();
        let config = Config::defaults(Role::Minion).with(&map! { "python_executable" => python });
        assert_eq!(packages(&config.unwrap()).last(), Some(&site.join("a/x")));
    }
}
