//! What a network should be, as a request to create it and as a comparison with one that exists.

use api::{Args, Context, Result, bail};
use host::arguments::Pairs;
use value::{Map, Value, map};

use crate::data::{Fields, alike, change, insert_under, same};
use crate::docker::shapes;

/// Newer engines report these options whether or not they were asked for.
const AUTOMATIC_OPTIONS: &str = "com.docker.network.enable_ipv";

#[derive(Args)]
pub struct Spec {
    /// Its driver.
    #[default("bridge")]
    driver: String,
    /// The driver's options.
    driver_opts: Option<Value>,
    /// The same as `driver_opts`.
    options: Option<Value>,
    /// Its labels.
    labels: Option<Value>,
    /// Whether it is cut off from the outside.
    internal: bool,
    /// Whether containers outside a swarm's services may join it.
    attachable: bool,
    /// Whether it has IPv6.
    enable_ipv6: bool,
    /// The same as `enable_ipv6`.
    ipv6: bool,
    /// What gives out its addresses.
    #[default("default")]
    ipam_driver: String,
    /// That driver's options.
    ipam_opts: Option<Value>,
    /// Several pools of addresses, each a map of the next four arguments.
    #[default]
    ipam_pools: Vec<Pairs>,
    /// Its addresses, in CIDR form.
    subnet: Option<String>,
    /// The part of `subnet` that containers are given addresses from.
    iprange: Option<String>,
    /// The gateway's address.
    gateway: Option<String>,
    /// Addresses that are kept back, by name.
    aux_addresses: Option<Value>,
}

impl Spec {
    pub fn request(&self, name: &str) -> Result<Value> {
        let shaped = |name: &str, value: Option<&Value>, shape: fn(&Value) -> Result<Value>| {
            value.map(shape).transpose().context(|| format!("Argument '{name}'"))
        };
        let options = self.driver_opts.as_ref().or(self.options.as_ref());
        let addresses = map! {
            "Driver" => &self.ipam_driver,
            "Options" => shaped("ipam_opts", self.ipam_opts.as_ref(), shapes::options)?,
            "Config" => self.pools()?,
        };
        let request = map! {
            "Name" => name,
            "CheckDuplicate" => true,
            "Driver" => &self.driver,
            "Options" => shaped("driver_opts", options, shapes::options)?,
            "Labels" => shaped("labels", self.labels.as_ref(), shapes::labels)?,
            "Internal" => self.internal,
            "Attachable" => self.attachable,
            "EnableIPv6" => self.enable_ipv6 || self.ipv6,
            "IPAM" => addresses,
        };
        Ok(request.into())
    }

    fn pools(&self) -> Result<Vec<Map>> {
        let mut own = map! {
            "subnet" => self.subnet.as_deref(),
            "iprange" => self.iprange.as_deref(),
            "gateway" => self.gateway.as_deref(),
            "aux_addresses" => self.aux_addresses.as_ref(),
        };
        own.retain(|_, value| !value.is_null());
        let own = Some(&own).filter(|pool| !pool.is_empty());
        self.ipam_pools.iter().map(|pool| &pool.0).chain(own).map(pool).collect()
    }
}

fn pool(written: &Map) -> Result<Map> {
    if !written.contains_key("subnet") {
        bail!("A pool of addresses needs a 'subnet'");
    }
    let setting = |(key, value): (&Value, &Value)| {
        Ok(match key.to_string().as_str() {
            "subnet" => ("Subnet", shapes::text(value)?),
            "iprange" | "ip_range" => ("IPRange", shapes::text(value)?),
            "gateway" => ("Gateway", shapes::text(value)?),
            "aux_addresses" | "aux_address" => ("AuxiliaryAddresses", shapes::options(value)?),
            _ => bail!("'{key}' is not a setting of a pool of addresses"),
        })
    };
    written.iter().map(setting).collect()
}

/// `{field: {old, new}}` for each field in which a network is not what `request` would make.
pub fn differences(network: &Value, request: &Value) -> Map {
    let mut differences = Map::new();
    for field in ["Driver", "Options", "Labels", "Internal", "Attachable", "EnableIPv6"] {
        let (mut old, new) = (network.at(field).clone(), request.at(field));
        if let Some(old) = old.as_map_mut() {
            old.retain(|key, _| {
                new.get(key).is_some() || !key.to_string().starts_with(AUTOMATIC_OPTIONS)
            });
        }
        if !same(&old, new) {
            differences.insert(field, change(old, new));
        }
    }
    let (old, new) = (network.at("IPAM"), request.at("IPAM"));
    for field in ["Driver", "Options", "Config"] {
        let is_right = match field {
            "Config" => new.items(field).iter().all(|pool| has_pool(old.items(field), pool)),
            _ => same(old.at(field), new.at(field)),
        };
        if !is_right {
            insert_under(&mut differences, "IPAM", field, change(old.at(field), new.at(field)));
        }
    }
    differences
}

/// The engine chooses a gateway where none is asked for.
fn has_pool(pools: &[Value], wanted: &Value) -> bool {
    let agrees = |pool: &Value, field: &&str| {
        alike(pool.at(field), wanted.at(field))
            || (*field == "Gateway" && wanted.at(field).is_null())
    };
    let fields = ["Subnet", "IPRange", "Gateway", "AuxiliaryAddresses"];
    pools.iter().any(|pool| fields.iter().all(|field| agrees(pool, field)))
}
