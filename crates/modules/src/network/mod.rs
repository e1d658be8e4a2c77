//! `network.*`: this host's interfaces, routes and connections, and arithmetic on addresses.

mod addresses;
mod buffers;
pub mod hostname;
mod interfaces;
mod reach;
mod routes;
pub mod sockets;

use api::Module;

#[rustfmt::skip]
pub const MODULE: Module = Module::new("network", &[
    addresses::CALC_NET, addresses::CONVERT_CIDR, addresses::IP_IN_SUBNET, addresses::IPHEXVAL,
    addresses::IS_LOOPBACK, addresses::IS_PRIVATE, addresses::REVERSE_IP,
    buffers::GET_BUFSIZE, buffers::MOD_BUFSIZE,
    hostname::FQDNS, hostname::GET_FQDN, hostname::GET_HOSTNAME, hostname::MOD_HOSTNAME,
    interfaces::HW_ADDR, interfaces::HW_ADDR.alias("network.hwaddr"), interfaces::IFACESTARTSWITH,
    interfaces::IN_SUBNET, interfaces::INTERFACE, interfaces::INTERFACE_IP, interfaces::INTERFACES,
    interfaces::IP_ADDRS, interfaces::IP_ADDRS.alias("network.ipaddrs"),
    interfaces::IP_ADDRS6, interfaces::IP_ADDRS6.alias("network.ipaddrs6"),
    interfaces::IP_NETWORKS, interfaces::IP_NETWORKS6, interfaces::SUBNETS, interfaces::SUBNETS6,
    reach::CONNECT, reach::DIG, reach::PING, reach::TRACEROUTE, reach::WOL,
    routes::ARP, routes::DEFAULT_ROUTE, routes::GET_ROUTE, routes::ROUTES,
    routes::IP_NEIGHS, routes::IP_NEIGHS.alias("network.ipneighs"),
    routes::IP_NEIGHS6, routes::IP_NEIGHS6.alias("network.ipneighs6"),
    sockets::ACTIVE_TCP, sockets::NETSTAT,
]);
