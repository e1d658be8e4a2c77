//! The `py` renderer: SLS files and templates that are Python with a `run` function.

use api::{Args, Callable, Ctx, Param, ParamKind, Result, Signature, State, bail};
use value::{Value, map};

use crate::Python;
use crate::interpreter::Patience;

pub const NAME: &str = "py.render";

static SIGNATURE: Signature = Signature {
    name: NAME,
    doc: "Runs a Python file, and gives what its `run` function returns.",
    params: &[
        Param { name: "input", doc: "", kind: ParamKind::Required },
        Param { name: "kwargs", doc: "", kind: ParamKind::Keywords },
    ],
    open: false,
    read_only: false,
    inline: false,
    outputter: None,
};

pub struct Py(pub Python);

impl Callable for Py {
    fn signature(&self) -> &Signature {
        &SIGNATURE
    }

    fn call(&self, cx: &Ctx, args: Args) -> Result<Value> {
        let name = args.named.get("tplfile").cloned().unwrap_or_default();
        let question =
            map! { "ask" => "render", "args" => args.positional, "kwargs" => args.named };
        let answer = self.0.session(cx).ask(&self.0, cx, question, Patience::for_call(cx.config()));
        Ok(answer.map_err(|failure| failure.during(|| format!("in {name}")).into_diagnostic())?)
    }

    fn bind_state(&self, _: Args) -> Result<Box<dyn State>> {
        bail!("'{NAME}' is not a state")
    }
}
