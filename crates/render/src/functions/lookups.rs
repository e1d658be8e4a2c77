//! The live forms of `pillar.get`, `grains.get`, `config.get` and `grains.filter_by`.

use value::{Tree, Value, lookup, merge};

use crate::call::Call;
use crate::eval::Vm;
use crate::fault::{Res, fail};
use crate::obj::Obj;

/// What a key leads to: a path with delimiters, a number, or a list of keys.
pub fn follow(root: &Obj, key: &Obj, delimiter: &str) -> Res<Option<Obj>> {
    if let Some(path) = key.as_str() {
        return Ok(lookup::traverse(root, path, delimiter));
    }
    let keys = if key.as_int().is_some() { vec![key.clone()] } else { key.to_vec()? };
    Ok(lookup::traverse_keys(root, keys.iter().map(Obj::key).collect::<Res<Vec<_>>>()?))
}

pub fn pillar_get(vm: &Vm, call: Call<'_>) -> Res<Option<Obj>> {
    // Other arguments ask for another pillar, or are mistakes that the plain form explains.
    let Ok([key, default, merge, merge_lists, delimiter]) =
        call.bind(["key", "default", "merge", "merge_nested_lists", "delimiter"])
    else {
        return Ok(None);
    };
    let (pillar, settings) = (vm.data.functions.pillar(&vm.cx)?, &vm.cx.config().pillar);
    let found = follow(&pillar, key.required()?, delimiter.str_or(lookup::DELIMITER)?)?;
    let default = match default.given {
        None if found.is_none() && settings.pillar_raise_on_missing => return Ok(None),
        given => given.unwrap_or("".into()).usable()?.clone(),
    };
    if !merge.flag()? {
        return Ok(Some(found.unwrap_or(default)));
    }
    let mut merged = default.bounded()?.deep_copy();
    match (&merged, found) {
        (Obj::Dict(_), Some(found @ Obj::Dict(_))) => {
            let merge_lists =
                merge_lists.some().map_or(Ok(settings.pillar_merge_lists), Obj::is_true)?;
            merge::update(&mut merged, found.bounded()?, merge_lists);
        }
        (Obj::List(list), Some(found @ Obj::List(_))) => {
            let mut added = found.to_vec()?;
            added.retain(|item| !default.contains(item).unwrap_or(false));
            list.extend(added)?;
        }
        (_, found) => merged = found.unwrap_or(merged),
    }
    Ok(Some(merged))
}

pub fn grains_get(vm: &Vm, call: Call<'_>) -> Res<Option<Obj>> {
    let Ok([key, default, delimiter]) = call.bind(["key", "default", "delimiter"]) else {
        return Ok(None);
    };
    let grains = vm.data.functions.grains.clone().into();
    let found = follow(&grains, key.required()?, delimiter.str_or(lookup::DELIMITER)?)?;
    Ok(Some(found.unwrap_or_else(|| default.or(""))))
}

pub fn config_get(vm: &Vm, call: Call<'_>) -> Res<Option<Obj>> {
    let Ok([key, default, delimiter, merge]) = call.bind(["key", "default", "delimiter", "merge"])
    else {
        return Ok(None);
    };
    let (key, delimiter) = (key.required()?, delimiter.str_or(lookup::DELIMITER)?);
    if merge.some().is_some() {
        return Ok(None);
    }
    let layers: [&dyn Fn() -> Res<Obj>; 3] = [
        &|| Ok(vm.data.functions.opts(&vm.cx)),
        &|| Ok(vm.data.functions.grains.clone().into()),
        &|| vm.data.functions.pillar(&vm.cx),
    ];
    for layer in layers {
        if let Some(found) = follow(&layer()?, key, delimiter)? {
            return Ok(
                Some(found).filter(|it| !it.as_str().is_some_and(|it| it.starts_with("sdb://")))
            );
        }
    }
    // The plain form knows the remaining layers. The default must come back as the same object.
    let absent = Value::tuple(["absent"]);
    let args = api::Args::new().arg(key.to_value()?).arg(&absent).arg(delimiter);
    let found = vm.cx.call("config.get", args)?;
    Ok(Some(if found == absent { default.or("") } else { found.into() }))
}

pub fn filter_by(vm: &Vm, call: Call<'_>) -> Res<Obj> {
    let [table, grain, merge, default, base] =
        call.bind(["lookup_dict", "grain", "merge", "default", "base"])?;
    let table = table.required()?.expect_dict()?;
    let wanted = match follow(
        &vm.data.functions.grains.clone().into(),
        &grain.or("os_family"),
        lookup::DELIMITER,
    )? {
        Some(Obj::List(values)) => values.items().clone(),
        other => Vec::from_iter(other),
    };
    let (mut chosen, entries) = (None, table.entries());
    for value in &wanted {
        let text = value.text()?;
        let entry = entries.iter().find(|(key, _)| pattern::glob::matches(&key.to_string(), &text));
        chosen = chosen.or(entry.map(|(_, entry)| entry.clone()).filter(|it| !it.is_none()));
    }
    let chosen = chosen.or(table.get(&default.or("default").key()?)).unwrap_or_default();
    let base = base.some().map(Obj::key).transpose()?.and_then(|base| table.get(&base));
    merged_over(on_base(chosen, base)?, &merge.or(()), false)
}

fn on_base(chosen: Obj, base: Option<Obj>) -> Res<Obj> {
    match (base, &chosen) {
        (Some(base), Obj::None) => Ok(base),
        (Some(base @ Obj::Dict(_)), Obj::Dict(_)) => {
            Ok(merge::merge(base.bounded()?, chosen.bounded()?, merge::Strategy::Recurse, false))
        }
        (Some(Obj::Dict(_)), _) => {
            fail!("filter_by default and look-up values must both be dictionaries.")
        }
        _ => Ok(chosen),
    }
}

/// Writes a copy of `extra`, if there is any, into what a `filter_by` has chosen.
pub fn merged_over(mut chosen: Obj, extra: &Obj, merge_lists: bool) -> Res<Obj> {
    match (extra, &chosen) {
        _ if !extra.is_true()? => {}
        (Obj::Dict(_), Obj::None) => return Ok(extra.clone()),
        (Obj::Dict(_), _) => super::mergers::update_in_place(
            &mut chosen,
            &extra.bounded()?.deep_copy(),
            merge_lists,
        )?,
        _ => fail!("filter_by merge argument must be a dictionary."),
    }
    Ok(chosen)
}
