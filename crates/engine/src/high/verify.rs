//! Checks the shape of a state's arguments.

use smallvec::SmallVec;
use value::Value;

use super::{Block, entry};
use crate::{Problems, Remote, keywords};

pub fn block(id: &str, sls: &str, block: &Block, problems: &mut Problems) {
    functions(id, sls, block, problems);
    for argument in &block.arguments {
        let Some((name, value)) = entry(argument) else { continue };
        let mut refuse = |message| {
            problems.error(message, |error| error.at(block.origin.argument(name)));
        };
        if name == "names" && value.as_list().is_none() {
            refuse(format!(
                "The 'names' argument in state '{id}' in SLS '{sls}' needs to be formed as a list"
            ));
        }
        let items = value.as_list().unwrap_or(std::slice::from_ref(value));
        let has_remote = items.iter().any(|item| Remote::written(item).is_some());
        if has_remote && keywords::is_keyword(name) && !Remote::fits_under(name) {
            refuse(format!(
                "'{name}' in state '{id}' in SLS '{sls}' cannot have a remote target: only require, \
                 watch, onchanges, onfail and their _any forms can"
            ));
        }
        if !keywords::is_requisite_list(name) {
            continue;
        }
        if argument.as_map().is_some_and(|map| map.len() > 1) {
            refuse(format!(
                "Multiple dictionaries defined in argument of state '{id}' in SLS '{sls}'"
            ));
        }
        let Some(targets) = value.as_list() else {
            refuse(format!(
                "The {name} statement in state '{id}' in SLS '{sls}' needs to be formed as a list"
            ));
            continue;
        };
        for target in targets {
            if let Some(message) = malformed_target(id, sls, target) {
                problems.error(message, |error| error.at(block.origin.item(target)));
            }
        }
    }
}

fn functions(id: &str, sls: &str, block: &Block, problems: &mut Problems) {
    let functions: SmallVec<[_; 1]> = block.arguments.iter().filter_map(Value::as_str).collect();
    let locate = |function: &str| block.origin.entry(&function.into());
    for function in functions.iter().filter(|function| function.trim().contains(' ')) {
        let message = format!(
            "The function \"{function}\" in state \"{id}\" in SLS \"{sls}\" has whitespace, a \
             function with whitespace is not supported, perhaps this is an argument that is \
             missing a \":\""
        );
        problems.error(message, |error| error.at(locate(function)));
    }
    match functions[..] {
        [] => {
            let message = format!("No function declared in state '{id}' in SLS '{sls}'");
            problems.error(message, |error| error.at(block.origin.declaration()));
        }
        [_] => {}
        [first, ..] => {
            let message = format!(
                "Too many functions declared in state '{id}' in SLS '{sls}'. Please choose one of \
                 the following: {}",
                functions.join(", ")
            );
            let hint = "an argument needs a colon, a space and a value";
            problems.error(message, |error| error.at(locate(first)).with_hint(hint));
        }
    }
}

fn malformed_target(id: &str, sls: &str, target: &Value) -> Option<String> {
    if target.as_str().is_some() || Remote::written(target).is_some() {
        return None;
    }
    let single = entry(target).filter(|_| target.as_map().is_some_and(|map| map.len() == 1));
    let Some((module, name)) = single else {
        return Some(format!(
            "Requisite declaration {target} in state {id} in SLS {sls} is not formed as a single \
             key dictionary"
        ));
    };
    if let Some((bare, _)) = module.split_once('.') {
        return Some(format!(
            "Invalid requisite type '{module}' in state '{id}', in SLS '{sls}'. Requisite types \
             must not contain dots, did you mean '{bare}'?"
        ));
    }
    matches!(name, Value::Map(_) | Value::List(_)).then(|| {
        format!("Illegal requisite \"{name}\" in SLS \"{sls}\", please check your syntax.")
    })
}
