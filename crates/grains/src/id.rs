//! Guessing a minion's id.

use host::net::{self, names};

use crate::read;

const LOOPBACK_NAMES: [&str; 8] =
    ["localhost", "ip6-", "ipv6-", "127.", "0.0.0.0", "::1", "fe00::", "fe02::"];

/// The first name of this host that is not a name for loopback: from the resolver, the kernel,
/// `/etc/hostname` or `/etc/hosts`. Failing those, an address.
pub fn guess_id() -> String {
    let files = ["/etc/hostname", "/etc/nodename", "/etc/hosts"].into_iter().filter_map(read::file);
    let addresses = std::iter::once_with(|| net::addresses(&net::interfaces())).flatten();
    let mut candidates = [names::qualified(), names::hostname()]
        .into_iter()
        .chain(files.flat_map(|text| own_names(&text)))
        .chain(addresses.filter(|address| address.is_ipv4()).map(|address| address.to_string()));
    candidates.find(|name| is_distinct(name)).unwrap_or_else(|| "localhost".into())
}

fn is_distinct(name: &str) -> bool {
    !(name.is_empty()
        || name.ends_with(".ip6.arpa")
        || LOOPBACK_NAMES.iter().any(|start| name.starts_with(start)))
}

/// The words of lines that are a single name, or that name a loopback address.
fn own_names(text: &str) -> Vec<String> {
    let lines = text.lines().map(|line| {
        line.split('#').next().unwrap_or_default().split_whitespace().collect::<Vec<_>>()
    });
    let own = |words: &Vec<&str>| {
        words.len() == 1
            || words.first().is_some_and(|first| first.starts_with("127.") || *first == "::1")
    };
    lines.filter(own).flatten().map(String::from).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn hosts_gives_the_first_name_that_is_not_loopback() {
        let hosts =
            "10.0.0.1 other\n127.0.0.1 localhost.localdomain\n127.0.1.1 web.example web # me";
        let name = super::own_names(hosts).into_iter().find(|name| super::is_distinct(name));
        assert_eq!(name.as_deref(), Some("web.example"));
    }
}
