//! The grains that simulated minions report, and the pillar that they must get for them.

use std::fs;
use std::path::Path;

use value::{Map, Value, list, map, yaml};

const USERS: usize = 5;
/// With the named ones, about as many and as large as a real host's.
const FILLER_GRAINS: usize = 50;
const CPU_FLAGS: usize = 100;

const PILLAR_FILE: &str = "\
{% set tier = 'large' if grains['num_cpus'] > 4 else 'small' %}
@NAME:
  host: {{ grains['id'] }}
  tier: {{ tier }}
  listen: {address: 0.0.0.0, port: 8080, tls: true}
  users:
{%- for number in range(@USERS) %}
    - name: user{{ number }}
      home: /home/user{{ number }}
{%- endfor %}
";

fn file_names(files: usize) -> impl Iterator<Item = String> {
    (0..files).map(|number| format!("app{number}"))
}

pub fn write_pillar(folder: &Path, files: usize) -> std::io::Result<()> {
    fs::create_dir_all(folder)?;
    let top = map! { "base" => map! { "*" => file_names(files).collect::<Value>() } };
    fs::write(folder.join("top.sls"), yaml::dump(&Value::from(top), &yaml::Style::BLOCK))?;
    file_names(files).try_for_each(|name| {
        let text = PILLAR_FILE.replace("@NAME", &name).replace("@USERS", &USERS.to_string());
        fs::write(folder.join(format!("{name}.sls")), text)
    })
}

/// What the grains of all have in common.
pub fn common_grains() -> Map {
    let flags: Value = (0..CPU_FLAGS).map(|number| format!("flag{number}")).collect();
    let mut grains = map! {
        "os" => "Debian",
        "os_family" => "Debian",
        "num_cpus" => 2,
        "ipv4" => list!["127.0.0.1"],
        "cpu_flags" => flags,
    };
    let filler = |number| (format!("grain_{number}"), "a value of a usual length");
    grains.extend((0..FILLER_GRAINS).map(filler));
    grains
}

pub fn is_pillar_of(id: &str, files: usize, pillar: &Value) -> bool {
    let user = |n| map! { "name" => format!("user{n}"), "home" => format!("/home/user{n}") };
    let each = Value::from(map! {
        "host" => id,
        "tier" => "small",
        "listen" => map! { "address" => "0.0.0.0", "port" => 8080, "tls" => true },
        "users" => (0..USERS).map(user).collect::<Value>(),
    });
    *pillar == Value::Map(file_names(files).map(|name| (name, &each)).collect())
}
