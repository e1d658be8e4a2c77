//! Finding where something was written. It parses the text again, so loading keeps no positions.

use super::libyaml::{Event, Kind, Parser};
use super::scalar::Type;
use super::{Mark, Rules};
use crate::{MAX_DEPTH, Value};

/// Where the last key of `path` stands, or else the last one before it that is there.
///
/// In a list, a number is an index, and any other key finds the item that is that text or the map
/// that has that key. So `["nginx", "pkg.installed", "name"]` finds a state's argument.
pub fn locate(text: &str, path: &[impl Into<Value> + Clone]) -> Option<Mark> {
    let mut parser = Parser::new(text);
    parser.next().ok()?;

    let mut node = parser.next().ok()?;
    let mut found = None;
    for key in path {
        let key = key.clone().into();
        let entry = match node.kind {
            Kind::MapStart => in_map(&mut parser, &key),
            Kind::ListStart => in_list(&mut parser, &key),
            _ => None,
        };
        let Some((mark, value)) = entry else { break };
        (found, node) = (Some(mark), value);
    }
    found
}

fn child(parser: &mut Parser) -> Option<Event> {
    parser.next().ok().filter(|event| !matches!(event.kind, Kind::End | Kind::StreamEnd))
}

/// The key's place and the first event of its value. If it is not there, the map is used up.
fn in_map(parser: &mut Parser, key: &Value) -> Option<(Mark, Event)> {
    loop {
        let name = child(parser)?;
        skip(parser, &name)?;
        let value = child(parser)?;
        if is_key(&name, key) {
            return Some((name.mark, value));
        }
        skip(parser, &value)?;
    }
}

fn in_list(parser: &mut Parser, key: &Value) -> Option<(Mark, Event)> {
    let mut index = 0;
    loop {
        let item = child(parser)?;
        if key.as_int().map_or_else(|| is_key(&item, key), |wanted| wanted == index) {
            return Some((item.mark, item));
        }
        if key.as_int().is_some() || !matches!(item.kind, Kind::MapStart) {
            skip(parser, &item)?;
        } else if let Some(entry) = in_map(parser, key) {
            return Some(entry);
        }
        index += 1;
    }
}

fn is_key(event: &Event, key: &Value) -> bool {
    let Kind::Scalar { text, plain } = &event.kind else { return false };
    *key == **text
        || (*plain && Type::of_plain(text).construct(text.clone(), Rules::Salt).as_ref() == Ok(key))
}

/// Reads to the end of the node that `start` began.
fn skip(parser: &mut Parser, start: &Event) -> Option<()> {
    let mut depth = usize::from(matches!(start.kind, Kind::ListStart | Kind::MapStart));
    while depth > 0 {
        match parser.next().ok()?.kind {
            Kind::ListStart | Kind::MapStart if depth < MAX_DEPTH => depth += 1,
            Kind::ListStart | Kind::MapStart | Kind::StreamEnd => return None,
            Kind::End => depth -= 1,
            _ => {}
        }
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::locate;
    use crate::Value;

    #[test]
    fn finds_the_nearest_line() {
        let text = "a: [1, {b: 2}]\nweb:\n  pkg:\n    - installed\n    - x: {name: 0}\n    - name: n\n80: y\n";
        let line = |path: &[&str]| locate(text, path).map(|mark| mark.line);
        assert_eq!(line(&["web", "pkg", "name"]), Some(6));
        assert_eq!(line(&["web", "pkg", "installed"]), Some(4));
        assert_eq!(line(&["web", "pkg", "missing"]), Some(3));
        assert_eq!(line(&["80"]), Some(7));
        assert_eq!(line(&["missing"]), None);
        let by_index = locate(text, &[Value::from("web"), "pkg".into(), 1.into()]);
        assert_eq!(by_index.map(|mark| (mark.line, mark.column)), Some((5, 7)));
    }
}
