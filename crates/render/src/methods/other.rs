//! The methods of tuples, sets, bytes and numbers.

use host::encoding::Encoding;

use super::Table;
use crate::call::{Arg, Call};
use crate::fault::{Fault, Res, fail};
use crate::filters::sets;
use crate::obj::{Obj, slice_indexes};

pub const SEQUENCE: Table<Obj> = &[("index", index), ("count", count)];

const SET: Table<Obj> = &[
    ("union", |set, call| sets::union(set, &call.one("other")?)),
    ("intersection", |set, call| sets::intersection(set, &call.one("other")?)),
    ("difference", |set, call| sets::difference(set, &call.one("other")?)),
    ("symmetric_difference", |set, call| sets::symmetric_difference(set, &call.one("other")?)),
    ("issubset", |set, call| set.is_subset(&call.one("other")?).map(Obj::Bool)),
    ("issuperset", |set, call| call.one("other")?.is_subset(set).map(Obj::Bool)),
    ("isdisjoint", is_disjoint),
    ("add", |set, call| edit_set(set, call, true)),
    ("discard", |set, call| edit_set(set, call, false)),
];

const VIEW: Table<Obj> = &[("isdisjoint", is_disjoint)];

const BYTES: Table<Obj> = &[
    ("decode", decode),
    ("hex", |bytes, call| call.none().and(bytes.expect_bytes()).map(|it| hex::encode(it).into())),
];

const INTEGER: Table<Obj> = &[("bit_length", |number, call| {
    call.none()?;
    Ok(Obj::Int((u128::BITS - number.expect_int()?.unsigned_abs().leading_zeros()).into()))
})];

const FLOAT: Table<Obj> = &[("is_integer", |number, call| {
    call.none().and(number.expect_float()).map(|number| (number.fract() == 0.0).into())
})];

pub fn table_for(receiver: &Obj) -> Table<Obj> {
    match receiver {
        Obj::Tuple(_) => SEQUENCE,
        Obj::Set(_) => SET,
        Obj::View(..) => VIEW,
        Obj::Bytes(_) => BYTES,
        Obj::Int(_) => INTEGER,
        Obj::Float(_) => FLOAT,
        _ => &[],
    }
}

fn index(sequence: &Obj, call: Call<'_>) -> Res<Obj> {
    let [wanted, start, stop] = call.bind(["value", "start", "stop"])?;
    let (wanted, items) = (wanted.required()?, sequence.to_vec()?);
    for index in slice_indexes(items.len(), &[start.or(()), stop.or(()), Obj::None])? {
        if items[index].is_equal(wanted)? {
            return Ok(index.into());
        }
    }
    fail!("{} is not in {}", wanted.repr()?, sequence.type_name())
}

fn count(sequence: &Obj, call: Call<'_>) -> Res<Obj> {
    let wanted = call.one("value")?;
    let matches = sequence.iter()?.map(|item| item?.is_equal(&wanted).map(usize::from));
    matches.sum::<Res<usize>>().map(Obj::from)
}

fn is_disjoint(set: &Obj, call: Call<'_>) -> Res<Obj> {
    Ok((sets::intersection(set, &call.one("other")?)?.len()? == 0).into())
}

fn edit_set(set: &Obj, call: Call<'_>, is_added: bool) -> Res<Obj> {
    match (set, call.one("element")?.key()?) {
        (Obj::Set(members), member) if is_added => members.insert(member, ()),
        (Obj::Set(members), member) => drop(members.remove(&member)),
        _ => {}
    }
    Ok(Obj::None)
}

pub fn encoding(name: &Arg<'_>) -> Res<Encoding> {
    let name = name.str_or("utf-8")?;
    Encoding::named(name).ok_or_else(|| Fault::new(format!("unknown encoding: {name}")))
}

fn decode(bytes: &Obj, call: Call<'_>) -> Res<Obj> {
    let [name, errors] = call.bind(["encoding", "errors"])?;
    let bytes = bytes.expect_bytes()?;
    match (encoding(&name)?.decode(bytes), errors.str_or("strict")?) {
        (Some(text), _) => Ok(text.into()),
        (None, "replace") => Ok(String::from_utf8_lossy(bytes).into_owned().into()),
        (None, "ignore") => Ok(String::from_iter(bytes.utf8_chunks().map(|it| it.valid())).into()),
        (None, _) => fail!("'{}' codec can't decode these bytes", name.str_or("utf-8")?),
    }
}
