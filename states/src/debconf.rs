//! `debconf.*`: states that answer the questions of Debian's packages beforehand.

use api::{Args, Context, Module, Outcome, Plan, Probe, Result, State};
use value::{Map, Value, list};

use crate::forward::change;

pub const MODULE: Module = Module::new("debconf", &[Set::STATE, SetFile::STATE]);

/// Makes sure that a package's questions have these answers.
#[derive(Args)]
#[args(state = "debconf.set", open)]
struct Set {
    /// The package.
    name: String,
    /// Each question with its `type` and `value`.
    data: Map,
}

struct Answer {
    question: Value,
    kind: String,
    text: String,
}

impl Answer {
    fn new(question: &Value, given: &Value) -> Result<Self> {
        let part =
            |key| given.get(key).context(|| format!("The answer to '{question}' has no '{key}'"));
        let (kind, value) = (part("type")?.to_string(), part("value")?);
        let text =
            if kind == "boolean" { value.to::<bool>()?.to_string() } else { value.to_string() };
        Ok(Self { question: question.clone(), kind, text })
    }

    fn shown(&self) -> &str {
        if self.kind == "password" { "(password hidden)" } else { &self.text }
    }
}

impl State for Set {
    fn plan(&self, cx: &Probe) -> Result<Plan<'_>> {
        let known: Vec<Value> = cx.query("debconf.show", Args::new().arg(&self.name))?.to()?;
        let answers = self.data.iter().map(|(question, given)| Answer::new(question, given));
        let (unchanged, new): (Vec<_>, Vec<_>) = (answers.collect::<Result<Vec<_>>>()?.into_iter())
            .partition(|it| known.contains(&list![&it.question, &it.kind, &it.text]));
        if new.is_empty() {
            return Ok(Plan::satisfied("All specified answers are already set"));
        }
        let comment =
            match String::from_iter(unchanged.iter().map(|it| format!("{} ", it.question))) {
                questions if questions.is_empty() => questions,
                questions => format!("Unchanged answers: {questions}"),
            };
        let expected = new.iter().map(|it| (&it.question, format!("New value: {}", it.shown())));
        Ok(Plan::change(Outcome::pending(&comment).with_changes(expected.collect()), move |cx| {
            let mut changes = Map::new();
            for answer @ Answer { question, kind, text } in &new {
                let args = Args::new().arg(&self.name).arg(question).arg(kind).arg(text);
                change(cx, "debconf.set", args).map_err(|it| it.with_changes(changes.clone()))?;
                changes.insert(question, answer.shown());
            }
            Ok(Outcome::success(comment).with_changes(changes))
        }))
    }
}

/// Loads a file of answers, every time.
#[derive(Args)]
#[args(state = "debconf.set_file", open)]
struct SetFile {
    /// Only a label.
    #[name("name")]
    _name: Value,
    /// The file's URL.
    source: String,
    /// The engine that renders it first.
    template: Option<String>,
    /// Variables for the template that override `defaults`.
    #[default]
    context: Map,
    /// Variables for the template.
    #[default]
    defaults: Map,
}

impl State for SetFile {
    fn plan(&self, _: &Probe) -> Result<Plan<'_>> {
        Ok(Plan::change(Outcome::pending("Debconf selections would have been set."), |cx| {
            let args = Args::new().arg(&self.source);
            let loaded = match &self.template {
                None => change(cx, "debconf.set_file", args),
                Some(engine) => {
                    let args = args.arg(engine).arg(&self.context).arg(&self.defaults);
                    change(cx, "debconf.set_template", args)
                }
            };
            loaded.context(|| format!("Unable to set debconf selections from {}", self.source))?;
            Ok(Outcome::success("Debconf selections were set."))
        }))
    }
}
