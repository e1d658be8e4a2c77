//! What `pvdisplay`, `vgdisplay` and `lvdisplay` print with `--colon`.

use api::{Probe, Result};
use host::process::{Command, operand};
use value::{Map, Value};

pub struct Report {
    command: &'static str,
    columns: &'static [&'static str],
}

#[rustfmt::skip]
pub const PHYSICAL: Report = Report { command: "pvdisplay", columns: &[
    "Physical Volume Device", "Volume Group Name", "Physical Volume Size (kB)",
    "Internal Physical Volume Number", "Physical Volume Status", "Physical Volume (not) Allocatable",
    "Current Logical Volumes Here", "Physical Extent Size (kB)", "Total Physical Extents",
    "Free Physical Extents", "Allocated Physical Extents",
] };

#[rustfmt::skip]
pub const GROUPS: Report = Report { command: "vgdisplay", columns: &[
    "Volume Group Name", "Volume Group Access", "Volume Group Status", "Internal Volume Group Number",
    "Maximum Logical Volumes", "Current Logical Volumes", "Open Logical Volumes",
    "Maximum Logical Volume Size", "Maximum Physical Volumes", "Current Physical Volumes",
    "Actual Physical Volumes", "Volume Group Size (kB)", "Physical Extent Size (kB)",
    "Total Physical Extents", "Allocated Physical Extents", "Free Physical Extents", "UUID",
] };

#[rustfmt::skip]
pub const LOGICAL: Report = Report { command: "lvdisplay", columns: &[
    "Logical Volume Name", "Volume Group Name", "Logical Volume Access", "Logical Volume Status",
    "Internal Logical Volume Number", "Open Logical Volumes", "Logical Volume Size",
    "Current Logical Extents Associated", "Allocated Logical Extents", "Allocation Policy",
    "Read Ahead Sectors", "Major Device Number", "Minor Device Number",
] };

impl Report {
    /// Describes the one of this name, or with none all. LVM fails if there is no such thing.
    pub fn read(&self, cx: &Probe, name: &str) -> Result<Map> {
        let name = (!name.is_empty()).then(|| operand("device or volume", name)).transpose()?;
        Ok(self.parse(
            &Command::new("lvm").args([self.command, "--colon"]).args(name).query(cx)?.text(),
        ))
    }

    pub fn one(&self, cx: &Probe, name: &str) -> Result<Option<Value>> {
        Ok(self.read(cx, operand("device or volume", name)?)?.values().next().cloned())
    }

    fn parse(&self, text: &str) -> Map {
        let rows = text.lines().map(|line| line.trim().split(':').collect::<Vec<_>>());
        let describe = |row: Vec<&str>| {
            (Value::from(row[0]), self.columns.iter().copied().zip(row).collect::<Map>())
        };
        rows.filter(|row| row.len() >= self.columns.len()).map(describe).collect()
    }
}

pub fn real_path(device: &str) -> String {
    std::fs::canonicalize(device).map_or(device.into(), |path| path.to_string_lossy().into())
}

pub fn physical_volume(cx: &Probe, device: &str) -> Result<Option<Value>> {
    PHYSICAL.one(cx, &real_path(device))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn remarks_between_the_rows_are_skipped() {
        let text = "  \"/dev/sdb\" is a new physical volume of \"1.00 GiB\"\n  /dev/sdb::2097152:-1:0:0:-1:0:0:0:0:uuid";
        let volumes = PHYSICAL.parse(text);
        assert_eq!(volumes.len(), 1);
        assert_eq!(volumes.get("/dev/sdb").unwrap().get("Volume Group Name"), Some(&"".into()));
    }
}
