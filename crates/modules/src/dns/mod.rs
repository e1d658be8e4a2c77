//! `dig.*` and `dnsutil.*`: DNS records and hosts files.

mod dig;
mod util;
mod zone;

use api::{Context, Module};

#[rustfmt::skip]
pub const DIG: Module = Module::new("dig", &[
    dig::A, dig::A.alias("dig.a"), dig::AAAA, dig::AAAA.alias("dig.aaaa"), dig::CHECK_IP,
    dig::CNAME, dig::CNAME.alias("dig.cname"), dig::MX, dig::MX.alias("dig.mx"),
    dig::NS, dig::NS.alias("dig.ns"), dig::PTR, dig::PTR.alias("dig.ptr"),
    dig::SPF, dig::SPF.alias("dig.spf"), dig::TXT,
])
.available_if(|_| host::process::which("dig").map(drop).context(|| "The dig program is not installed"));

#[rustfmt::skip]
pub const DNSUTIL: Module = Module::new("dnsutil", &[
    util::A, util::AAAA, dig::CHECK_IP.alias("dnsutil.check_ip"), util::HOSTS_APPEND,
    util::HOSTS_REMOVE, util::MX, util::NS, util::PARSE_HOSTS, util::SERIAL, util::SPF,
    zone::PARSE_ZONE,
]);
