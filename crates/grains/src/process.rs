//! Facts about the running program: its settings, account, environment and version.

use std::env;
use std::path::Path;

use config::{Config, SALT_VERSION};
use digest::HashType;
use host::account;
use host::process::which;
use value::{Map, Value, argument, list, map};

pub fn settings(config: &Config) -> Map {
    let id = &config.common.id;
    let hash = HashType::Sha256.hex(id.as_bytes());
    let low_bits = u32::from_str_radix(&hash[hash.len() - 8..], 16).unwrap_or(0) & 0x7fff_ffff;
    let master = config.given().get("master").cloned().unwrap_or_else(|| "salt".into());
    let mut grains = map! { "id" => id, "master" => master, "server_id" => low_bits };
    grains.extend(config.common.append_domain.as_ref().map(|domain| ("append_domain", domain)));
    grains
}

pub fn environment(_: &Config) -> Map {
    let path = env::var("PATH").unwrap_or_default();
    map! {
        "cwd" => env::current_dir().unwrap_or_default(),
        "path" => path.trim(),
        "systempath" => path.trim().split(':').collect::<Value>(),
        "shell" => env::var("SHELL").unwrap_or_else(|_| "/bin/sh".into()),
        "pid" => std::process::id(),
    }
}

pub fn account(_: &Config) -> Map {
    let group = account::User::current().and_then(|user| account::group_name(user.gid));
    map! {
        "username" => account::current_user_name(),
        "groupname" => group.unwrap_or_default(),
        "gid" => account::effective_gid(),
        "uid" => account::effective_uid(),
    }
}

pub fn locale(_: &Config) -> Map {
    let set = |name| env::var(name).ok().filter(|value| !value.is_empty());
    // Python takes the C locale to mean English in UTF-8, unless `LC_ALL` insists on it.
    let (language, encoding) =
        match set("LC_ALL").or_else(|| set("LC_CTYPE")).or_else(|| set("LANG")).as_deref() {
            Some("C" | "POSIX") if set("LC_ALL").is_some() => (None, None),
            None | Some("C" | "POSIX" | "C.UTF-8" | "C.utf8") => {
                (Some("en_US".to_string()), Some("UTF-8".to_string()))
            }
            Some(name) => {
                let (language, encoding) = name.split_once('.').unwrap_or((name, "ISO8859-1"));
                (Some(language.into()), Some(encoding.to_uppercase().replace("UTF8", "UTF-8")))
            }
        };
    let info = map! {
        "defaultlanguage" => language,
        "defaultencoding" => encoding,
        "detectedencoding" => "utf-8",
        "timezone" => jiff::ZonedDateTime::now().strftime("%Z").to_string(),
    };
    map! { "locale_info" => info }
}

/// The host's Python 3, since trees read these to choose package names. Its version is taken from
/// the name of its file, so that nothing has to be started.
pub fn python(_: &Config) -> Map {
    let executable = which("python3");
    let minor_of = |path: &Path| {
        let real = path.canonicalize().ok()?;
        real.file_name()?.to_str()?.strip_prefix("python3.")?.parse::<u32>().ok()
    };
    // What is on the path may be a wrapper, whose name says nothing.
    let minor = executable
        .as_deref()
        .and_then(minor_of)
        .or_else(|| minor_of(Path::new("/usr/bin/python3")));
    map! {
        "pythonexecutable" => executable,
        "pythonpath" => list![],
        "pythonversion" => list![3, minor.unwrap_or(0), 0, "final", 0],
    }
}

pub fn versions(_: &Config) -> Map {
    map! {
        "saltpath" => env::current_exe().unwrap_or_default().parent(),
        "saltversion" => SALT_VERSION,
        "saltversioninfo" => SALT_VERSION.split('.').map(argument::parse).collect::<Value>(),
        "sylviteversion" => env!("CARGO_PKG_VERSION"),
        "package" => (),
        "ca_truststore" => "system",
    }
}
