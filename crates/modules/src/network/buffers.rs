//! The sizes of an interface's ring buffers, through `ethtool`.

use api::{Ctx, Probe, Result, function};
use host::process::{Command, operand, which};
use value::{Map, Value, map};

/// Returns the present and the largest sizes of an interface's buffers; nothing without `ethtool`.
#[function("network.get_bufsize")]
pub fn get_bufsize(cx: &Probe, iface: String) -> Result<Map> {
    if which("ethtool").is_none() {
        return Ok(Map::new());
    }
    let command = Command::new("ethtool").args(["-g", operand("interface", &iface)?]);
    Ok(sizes(&command.merge_stderr(true).query(cx)?.text()))
}

fn sizes(report: &str) -> Map {
    let (mut sizes, mut suffix) = (map! { "result" => true }, "");
    for (name, size) in report.lines().filter_map(|line| line.split_once(':')) {
        match size.trim().parse::<u64>() {
            Ok(size) => _ = sizes.insert(name.to_lowercase().replace(' ', "-") + suffix, size),
            Err(_) if name.ends_with("maximums") => suffix = "-max",
            Err(_) if name.ends_with("settings") => suffix = "",
            Err(_) => {}
        }
    }
    if sizes.len() > 1 {
        sizes
    } else {
        map! { "result" => false, "comment" => report }
    }
}

/// Sets the sizes of an interface's buffers. Returns `False` without `ethtool`.
#[function("network.mod_bufsize", open)]
pub fn mod_bufsize(
    cx: &Ctx,
    iface: String,
    rx: Option<u32>,
    tx: Option<u32>,
    #[name("rx-mini")] rx_mini: Option<u32>,
    #[name("rx-jumbo")] rx_jumbo: Option<u32>,
) -> Result<Value> {
    let outcome = |result: bool, comment: String| {
        Ok(map! { "result" => result, "comment" => comment }.into())
    };
    let given = [("rx", rx), ("tx", tx), ("rx-mini", rx_mini), ("rx-jumbo", rx_jumbo)];
    let words: Vec<String> = given
        .into_iter()
        .filter_map(|(name, size)| Some([name.into(), size?.to_string()]))
        .flatten()
        .collect();
    if which("ethtool").is_none() {
        return Ok(false.into());
    }
    if words.is_empty() {
        return outcome(
            false,
            "Requires rx=<val> tx=<val> rx-mini=<val> and/or rx-jumbo=<val>".into(),
        );
    }
    let output =
        Command::new("ethtool").args(["-G", operand("interface", &iface)?]).args(&words).run(cx)?;
    outcome(output.success(), if output.success() { words.join(" ") } else { output.complaint() })
}

#[cfg(test)]
mod tests {
    #[test]
    fn limits_and_present_sizes_are_told_apart() {
        let report = "Ring parameters for eth0:\nPre-set maximums:\nRX:\t4096\nRX Mini:\tn/a\nCurrent hardware settings:\nRX:\t256\nRX Jumbo:\t0";
        assert_eq!(
            format!("{:?}", super::sizes(report)),
            "{'result': True, 'rx-max': 4096, 'rx': 256, 'rx-jumbo': 0}"
        );
    }
}
