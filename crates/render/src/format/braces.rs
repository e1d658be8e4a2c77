//! `'{}'.format(value)`.

use super::ascii;
use super::spec::Spec;
use crate::call::Call;
use crate::eval::Vm;
use crate::fault::{Fault, Res, fail};
use crate::limits;
use crate::obj::Obj;

pub fn braces(vm: &Vm, layout: &str, call: &Call<'_>) -> Res<String> {
    Formatter { vm, call, next: 0 }.expand(layout, true)
}

struct Formatter<'a> {
    vm: &'a Vm,
    call: &'a Call<'a>,
    /// The argument that the next `{}` stands for.
    next: usize,
}

impl Formatter<'_> {
    /// A field's own spec may hold fields, but theirs may not.
    fn expand(&mut self, mut rest: &str, may_nest: bool) -> Res<String> {
        let mut out = String::new();
        while let Some(at) = rest.find(['{', '}']) {
            out.push_str(&rest[..at]);
            let (brace, after) = rest[at..].split_at(1);
            if let Some(after) = after.strip_prefix(brace) {
                out.push_str(brace);
                rest = after;
                continue;
            }
            let Some(end) = closing_brace(after).filter(|_| brace == "{") else {
                fail!("Single '{brace}' encountered in format string");
            };
            out.push_str(&self.field(&after[..end], may_nest)?);
            limits::text(out.len())?;
            rest = &after[end + 1..];
        }
        Ok(out + rest)
    }

    fn field(&mut self, field: &str, may_nest: bool) -> Res<String> {
        let mut in_brackets = false;
        let end = field.find(|c| {
            in_brackets = (in_brackets || c == '[') && c != ']';
            !in_brackets && matches!(c, '!' | ':')
        });
        let (path, rest) = field.split_at(end.unwrap_or(field.len()));
        let (conversion, spec) = rest.split_once(':').unwrap_or((rest, ""));
        let value = self.lookup(path)?;
        let value = match conversion {
            "" => value,
            "!s" => value.text()?.as_ref().into(),
            "!r" => value.repr()?.into(),
            "!a" => ascii(&value.repr()?).into(),
            _ => fail!("Unknown conversion specifier {conversion}"),
        };
        match spec {
            "" => Ok(value.text()?.into()),
            _ if may_nest => Spec::parse(&self.expand(spec, false)?)?.apply(&value),
            _ => Spec::parse(spec)?.apply(&value),
        }
    }

    /// `0`, `name`, `name.attribute` or `name[key]`.
    fn lookup(&mut self, path: &str) -> Res<Obj> {
        let (first, mut rest) = path.split_at(path.find(['.', '[']).unwrap_or(path.len()));
        let mut value = self.argument(first)?;
        while !rest.is_empty() {
            if let Some(after) = rest.strip_prefix('.') {
                let name;
                (name, rest) = after.split_at(after.find(['.', '[']).unwrap_or(after.len()));
                value = value.dotted(self.vm, name)?;
            } else if let Some((key, after)) =
                rest.strip_prefix('[').and_then(|it| it.split_once(']'))
            {
                value = value
                    .subscript(self.vm, &key.parse().map_or(key.into(), |it: usize| it.into()))?;
                rest = after;
            } else {
                fail!("Invalid field '{path}' in format string");
            }
        }
        Ok(value)
    }

    fn argument(&mut self, name: &str) -> Res<Obj> {
        let automatic = name.is_empty().then_some(self.next);
        self.next += usize::from(name.is_empty());
        let Some(index) = automatic.or_else(|| name.parse().ok()) else {
            let found = self.call.named.iter().find(|(known, _)| &**known == name);
            return found
                .map(|it| it.1.clone())
                .ok_or_else(|| Fault::new(format!("KeyError: '{name}'")));
        };
        let message =
            || format!("Replacement index {index} out of range for positional args tuple");
        self.call.positional.get(index).cloned().ok_or_else(|| Fault::new(message()))
    }
}

fn closing_brace(text: &str) -> Option<usize> {
    let mut open = 1;
    text.find(|c| {
        open += i32::from(c == '{') - i32::from(c == '}');
        open == 0
    })
}
