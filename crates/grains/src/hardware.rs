//! Processors, memory, graphics cards and what the firmware says.

use config::Config;
use value::{Map, Value, map};

use crate::read;

const GPU_CLASSES: [&str; 4] =
    ["3d controller", "display controller", "processing accelerators", "vga compatible controller"];
const GPU_VENDORS: [&str; 7] = ["nvidia", "amd", "ati", "intel", "vmware", "matrox", "aspeed"];
const DMI_FILES: [(&str, &str); 8] = [
    ("biosversion", "bios_version"),
    ("biosvendor", "bios_vendor"),
    ("boardname", "board_name"),
    ("productname", "product_name"),
    ("manufacturer", "sys_vendor"),
    ("biosreleasedate", "bios_date"),
    ("uuid", "product_uuid"),
    ("serialnumber", "product_serial"),
];

pub fn processors(_: &Config) -> Map {
    let text = read::file("/proc/cpuinfo").unwrap_or_default();
    let (mut count, mut model, mut flags) = (0u32, "Unknown", "");
    for (key, value) in read::pairs(&text, ':') {
        match key {
            "processor" => count += 1,
            "# processors" => count = value.parse().unwrap_or(count),
            "vendor_id" | "model name" | "cpu" => model = value,
            "Processor" => model = value.split('-').next().unwrap_or(value),
            "flags" | "Features" => flags = value,
            _ => {}
        }
    }
    map! { "num_cpus" => count, "cpu_model" => model, "cpu_flags" => flags.split_whitespace().collect::<Value>() }
}

/// In MiB.
pub fn memory(_: &Config) -> Map {
    let text = read::file("/proc/meminfo").unwrap_or_default();
    let size = |name| {
        let (_, value) = read::pairs(&text, ':').find(|(key, _)| *key == name)?;
        Some(value.trim_end_matches(" kB").parse::<u64>().ok()? / 1024)
    };
    map! { "mem_total" => size("MemTotal").unwrap_or(0), "swap_total" => size("SwapTotal").unwrap_or(0) }
}

pub fn dmi(file: &str) -> Option<String> {
    read::file(format!("/sys/class/dmi/id/{file}"))
}

pub fn firmware(_: &Config) -> Map {
    let tree = |name| read::file(format!("/proc/device-tree/{name}"));
    let mut grains = Map::new();
    if let Some(model) = tree("model") {
        match model.split_once(',') {
            Some((maker, product)) => {
                grains.extend([("manufacturer", maker), ("productname", product)])
            }
            None => grains.extend([("productname", &model)]),
        }
    }
    grains.extend(
        tree("serial-number").or_else(|| tree("system-id")).map(|serial| ("serialnumber", serial)),
    );
    for (name, file) in DMI_FILES {
        grains.extend(
            dmi(file).map(|text| (name, if name == "uuid" { text.to_lowercase() } else { text })),
        );
    }
    grains
}

pub fn graphics(config: &Config) -> Map {
    let wanted = config.grains.enable_lspci && config.grains.enable_gpu_grains;
    let listing = wanted.then(|| read::program("lspci", &["-vmm"])).flatten().unwrap_or_default();
    let cards: Vec<_> = listing.split("\n\n").filter_map(graphics_card).collect();
    map! { "num_gpus" => cards.len(), "gpus" => cards }
}

fn graphics_card(device: &str) -> Option<Map> {
    let field =
        |name| read::pairs(device, ':').find(|(key, _)| *key == name).map(|(_, value)| value);
    field("Class").filter(|class| GPU_CLASSES.contains(&class.to_lowercase().as_str()))?;
    let maker = field("Vendor")?.to_lowercase();
    let vendor = GPU_VENDORS
        .into_iter()
        .find(|name| maker.split(|c: char| !c.is_alphanumeric()).any(|word| word == *name));
    Some(map! { "vendor" => vendor.unwrap_or("unknown"), "model" => field("Device")? })
}
