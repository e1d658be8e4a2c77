//! Filters that make digests and random values, or look at this host.

use std::io::Read;
use std::path::Path;

use digest::HashType;
use value::{Value, base64};

use super::{Table, by_function, plain};
use crate::call::Call;
use crate::eval::Vm;
use crate::fault::{self, Fault, Res, fail};
use crate::obj::Obj;

pub const FILTERS: Table = &[
    ("md5", plain!(|value| Ok(HashType::Md5.hex(value.expect_bytes()?)))),
    ("sha1", plain!(|value| Ok(HashType::Sha1.hex(value.expect_bytes()?)))),
    ("sha256", plain!(|value| Ok(HashType::Sha256.hex(value.expect_bytes()?)))),
    ("sha512", plain!(|value| Ok(HashType::Sha512.hex(value.expect_bytes()?)))),
    ("base64_encode", plain!(|value| Ok(base64::encode(value.expect_bytes()?)))),
    ("base64_decode", |vm, value, call| by_function(vm, "hashutil.base64_b64decode", value, call)),
    ("hmac", |vm, value, call| by_function(vm, "hashutil.hmac_signature", value, call)),
    ("hmac_compute", |vm, value, call| by_function(vm, "hashutil.hmac_compute", value, call)),
    ("uuid", plain!(|value| value.expect_bytes().map(uuid))),
    ("file_hashsum", file_digest),
    ("random_hash", random_digest),
    ("rand_str", random_digest),
    ("random_str", random_text),
    ("gen_mac", plain!(|value| random_mac(value.text()?.as_ref()))),
    ("random", random_item),
    ("random_sample", |vm, value, call| by_function(vm, "random.sample", value, call)),
    ("random_shuffle", |vm, value, call| by_function(vm, "random.shuffle", value, call)),
    ("which", |vm, value, call| by_function(vm, "cmd.which", value, call)),
    ("http_query", |vm, value, call| by_function(vm, "http.query", value, call)),
    ("get_uid", plain!(|value| Ok(uid(&value)?.map(i128::from)))),
    (
        "is_empty",
        plain!(|value| Ok(std::fs::metadata(value.expect_str()?).is_ok_and(|it| it.len() == 0))),
    ),
    ("is_text_file", plain!(|value| Ok(looks_binary(value.expect_str()?, 512) == Some(false)))),
    ("is_bin_file", plain!(|value| Ok(looks_binary(value.expect_str()?, 2048) == Some(true)))),
    ("list_files", plain!(|value| list_files(value.expect_str()?))),
];

/// Version 5, in Salt's namespace.
fn uuid(name: &[u8]) -> String {
    const NAMESPACE: u128 = 0x91633ebf_1c86_5e33_935a_28061f4b480e;
    let mut hasher = HashType::Sha1.hasher();
    hasher.update(&[&NAMESPACE.to_be_bytes(), name].concat());
    let mut bytes = hasher.finish();
    (bytes[6], bytes[8]) = (bytes[6] & 0x0f | 0x50, bytes[8] & 0x3f | 0x80);
    [0..4, 4..6, 6..8, 8..10, 10..16].map(|group| hex::encode(&bytes[group])).join("-")
}

fn file_digest(_: &Vm, value: Obj, call: Call<'_>) -> Res<Obj> {
    let [form, _] = call.bind(["form", "chunk_size"])?;
    let (path, form): (_, HashType) =
        (value.expect_str()?, form.str_or("sha256")?.parse().map_err(fault::plain)?);
    let digest = form.hex_of_file(Path::new(path));
    digest.map(Obj::from).map_err(|error| Fault::new(format!("cannot read '{path}': {error}")))
}

fn random_bytes(count: usize) -> Res<Vec<u8>> {
    let mut bytes = vec![0; count];
    getrandom::fill(&mut bytes).map_err(fault::plain).map(|()| bytes)
}

fn random_digest(_: &Vm, value: Obj, call: Call<'_>) -> Res<Obj> {
    let [form] = call.bind(["hash_type"])?;
    let form: HashType = form.str_or("md5")?.parse().map_err(fault::plain)?;
    let number = u128::from(getrandom::u64().map_err(fault::plain)?)
        % (value.expect_int()?.unsigned_abs() + 1);
    Ok(form.hex(number.to_string().as_bytes()).into())
}

fn random_text(_: &Vm, value: Obj, call: Call<'_>) -> Res<Obj> {
    let [size] =
        Call { positional: [vec![value], call.positional].concat(), ..call }.bind(["size"])?;
    let size = size.size()?;
    Ok(base64::encode(&random_bytes(size)?)[..size].into())
}

fn random_mac(prefix: &str) -> Res<String> {
    Ok(random_bytes(3)?.iter().fold(prefix.into(), |mac, byte| format!("{mac}:{byte:02X}")))
}

fn random_item(vm: &Vm, value: Obj, call: Call<'_>) -> Res<Obj> {
    call.none()?;
    if matches!(value, Obj::Dict(_) | Obj::Set(_) | Obj::View(..) | Obj::Generator(_)) {
        fail!("a random item cannot be taken from a {}; put '| list' first", value.type_name());
    }
    let item = fastrand::choice(value.to_vec()?);
    Ok(item.unwrap_or_else(|| vm.undefined("No random item, sequence was empty.")))
}

fn uid(user: &Obj) -> Res<Option<u32>> {
    match user {
        Obj::None => Ok(host::account::uid(&host::account::current_user_name())),
        _ => user.expect_str().map(host::account::uid),
    }
}

/// `None` for what is not a readable file.
fn looks_binary(path: &str, sample: u64) -> Option<bool> {
    let mut start = Vec::new();
    let file = Path::new(path).is_file().then(|| std::fs::File::open(path))?;
    file.ok()?.take(sample).read_to_end(&mut start).ok()?;
    Some(host::file::looks_binary(&start))
}

fn list_files(folder: &str) -> Res<Obj> {
    let found = host::file::walk(Path::new(folder), None).unwrap_or_default();
    Ok([folder.into()]
        .into_iter()
        .chain(found.iter().map(|entry| Value::from(&entry.path)))
        .collect())
}
