//! Commands inside another root directory.

use std::path::Path;

use api::{Ctx, Result, bail, function};
use host::process;
use value::{Map, OneOrMany, Value};

use super::invocation::{Invocation, Streams};

/// Binds each of its arguments up to `--` into the root `$0`, then runs the rest.
const ENTER: &str = r#"
while [ "$1" != -- ]; do mkdir -p "$0$1" && mount --rbind "$1" "$0$1" || exit; shift; done
shift; exec "$@""#;

/// Runs a command in `root`, with `/dev`, `/proc`, `/sys` and each of `binds` mounted there, and
/// returns its `pid`, `retcode`, `stdout` and `stderr`.
#[function("cmd.run_chroot", open)]
pub fn run_chroot(
    cx: &Ctx,
    root: String,
    cmd: OneOrMany<String>,
    #[flatten] how: Invocation,
    #[default] binds: OneOrMany<String>,
) -> Result<Map> {
    if let Some(path) = binds.iter().chain([&root]).find(|path| !path.starts_with('/')) {
        bail!("'{path}' is not an absolute path");
    }
    let shell = if Path::new(&root).join("bin/bash").is_file() { "/bin/bash" } else { "/bin/sh" };
    let account = how.user(cx).map(|user| process::operand("user name", user)).transpose()?;
    let group = how.group.as_deref().unwrap_or_default();
    let account = account.map(|user| format!("--userspec={user}:{group}"));
    // In a mount namespace of its own, the mounts go when the command does, however it ends.
    let mut words = vec!["unshare", "--mount", "sh", "-c", ENTER, &root, "/dev", "/proc", "/sys"];
    words.extend(binds.iter().map(String::as_str));
    words.extend(["--", "chroot"].into_iter().chain(account.as_deref()));
    let line = cmd.join(" ");
    words.extend([&root, shell, "-c", &line]);
    super::policy::check_permitted(cx, &line)?;
    let how = Invocation { runas: None, group: None, python_shell: Some(false), ..how };
    let as_ourselves = cx.scoped(|scope| scope.runas = None);
    Ok(how.execute(&as_ourselves, &Value::from(words), Streams::Apart)?.into())
}
