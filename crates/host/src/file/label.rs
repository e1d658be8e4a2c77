//! SELinux labels of files.

use std::path::Path;

use api::{Context, Ctx, Result};
use value::{ConvertError, FromValue, Map, Value, map};

use super::cannot;

const ATTRIBUTE: &str = "security.selinux";

/// The user, role, type and range to give a file. `None` leaves that part as it is.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Label(pub [Option<String>; 4]);

/// `user:role:type:range`.
pub fn get(path: &Path) -> Result<String> {
    let label = xattr::get(path, ATTRIBUTE).context(cannot("read the SELinux label of", path))?;
    let label = label.context(|| format!("{} has no SELinux label", path.display()))?;
    Ok(String::from_utf8_lossy(&label).trim_end_matches('\0').into())
}

impl Label {
    /// The parts that differ, as they are and as they should be.
    pub fn difference(&self, path: &Path) -> Result<Option<Map>> {
        let (current, mut old, mut new) = (get(path)?, Vec::new(), Vec::new());
        let parts = current.splitn(4, ':').zip(&self.0).zip(["User", "Role", "Type", "Range"]);
        for ((current, wanted), title) in parts {
            if let Some(wanted) = wanted.as_ref().filter(|wanted| *wanted != current) {
                old.push(format!("{title}: {current}"));
                new.push(format!("{title}: {wanted}"));
            }
        }
        Ok((!new.is_empty()).then(|| map! { "Old" => old.join(" "), "New" => new.join(" ") }))
    }

    pub fn apply(&self, _: &Ctx, path: &Path) -> Result<()> {
        let current = get(path)?;
        let parts = current.splitn(4, ':').zip(&self.0);
        let parts: Vec<_> = parts.map(|(old, new)| new.as_deref().unwrap_or(old)).collect();
        xattr::set(path, ATTRIBUTE, parts.join(":").as_bytes()).context(cannot("label", path))
    }
}

impl FromValue for Label {
    fn from_value(value: Value) -> Result<Self, ConvertError> {
        let given = Map::from_value(value)?;
        let part = |key| given.get(key).filter(|it| it.is_truthy()).map(Value::to_string);
        Ok(Self(["seuser", "serole", "setype", "serange"].map(part)))
    }
}
