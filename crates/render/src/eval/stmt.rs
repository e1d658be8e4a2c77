//! Statements.

use std::time::Instant;

use super::{Scope, Vm};
use crate::fault::{Fault, Res, fail};
use crate::filters::Filter;
use crate::globals::Namespace;
use crate::obj::{Obj, html_escape};
use crate::output::{Origin, Output};
use crate::syntax::{Applied, Expr, Stmt, StmtKind, Target};

/// How a body ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    Onward,
    Break,
    Continue,
}

impl Vm {
    pub(super) fn run(&self, body: &[Stmt], scope: &Scope, out: &mut Output) -> Res<Flow> {
        for stmt in body {
            let flow = self.compound_statement(stmt, scope, out);
            match flow.map_err(|fault| self.place(fault, scope, stmt.line))? {
                Flow::Onward => {}
                leaving => return Ok(leaving),
            }
        }
        Ok(Flow::Onward)
    }

    /// The text that a body prints.
    pub(super) fn capture(&self, body: &[Stmt], scope: &Scope) -> Res<Obj> {
        let mut out = Output::default();
        self.run(body, scope, &mut out)?;
        Ok(self.rendered(out))
    }

    /// Text that has been printed once is not escaped again.
    pub(super) fn rendered(&self, out: Output) -> Obj {
        if self.autoescape.get() { Obj::Markup(out.text.into()) } else { out.text.into() }
    }

    /// Statements through which `break` and `continue` pass.
    fn compound_statement(&self, stmt: &Stmt, scope: &Scope, out: &mut Output) -> Res<Flow> {
        match &stmt.kind {
            StmtKind::Break => Ok(Flow::Break),
            StmtKind::Continue => Ok(Flow::Continue),
            StmtKind::If { branches, otherwise } => {
                for (condition, body) in branches {
                    if self.holds(condition, scope)? {
                        return self.run(body, scope, out);
                    }
                }
                self.run(otherwise, scope, out)
            }
            StmtKind::For(each) => {
                self.run_loop(each, &self.eval(&each.items, scope)?, scope, 0, out)
            }
            StmtKind::With { assignments, body } => {
                self.run(body, &self.with(assignments, scope)?, out)
            }
            StmtKind::Autoescape { enabled, body } => {
                let before = self.autoescape.replace(self.holds(enabled, scope)?);
                self.run(body, &scope.inner(), out).inspect(|_| self.autoescape.set(before))
            }
            StmtKind::Profile { label, body } => {
                let (label, started) = (self.eval(label, scope)?, Instant::now());
                let flow = self.run(body, scope, out)?;
                let (label, seconds) = (label.text()?, started.elapsed().as_secs_f64());
                tracing::debug!("Time (in seconds) to render profile block '{label}': {seconds}");
                Ok(flow)
            }
            _ => self.simple_statement(stmt, scope, out).map(|()| Flow::Onward),
        }
    }

    fn simple_statement(&self, stmt: &Stmt, scope: &Scope, out: &mut Output) -> Res<()> {
        let line = stmt.line;
        match &stmt.kind {
            StmtKind::Text(text) => out.write(text, scope.source(), line, Origin::Literal),
            StmtKind::Print(_) if out.muted => Ok(()),
            StmtKind::Print(value) => self.print(&self.eval(value, scope)?, scope, line, out),
            StmtKind::Do(effect) => self.eval(effect, scope).map(drop),
            StmtKind::Set(target, value) => self.assign(target, self.eval(value, scope)?, scope),
            StmtKind::SetBlock { target, filters, body } => {
                self.assign(target, self.filtered(filters, body, scope)?, scope)
            }
            StmtKind::Load { target, format, body } => {
                let mut text = Output::traced();
                self.run(body, &scope.inner(), &mut text)?;
                self.assign(target, self.load(*format, &text)?, scope)
            }
            StmtKind::FilterBlock { filters, body } => {
                self.print(&self.filtered(filters, body, scope)?, scope, line, out)
            }
            StmtKind::Macro(definition) => {
                scope.set(definition.name.clone(), self.closure(definition, scope));
                Ok(())
            }
            StmtKind::CallBlock { callee, args, caller } => {
                let (callee, mut call) =
                    (self.eval(callee, scope)?, self.arguments("", args, scope)?);
                call.named.push((caller.name.clone(), self.closure(caller, scope)));
                self.print(&self.call_from(&callee, call, scope, line)?, scope, line, out)
            }
            other => self
                .other_template(other, scope, out)
                .map_err(|it| it.through(scope.source(), line)),
        }
    }

    /// Statements that run another template, or a part of one.
    fn other_template(&self, kind: &StmtKind, scope: &Scope, out: &mut Output) -> Res<()> {
        match kind {
            StmtKind::Import { from, alias, format } => self.import(from, alias, *format, scope),
            StmtKind::ImportNames { from, names } => self.import_names(from, names, scope),
            StmtKind::Include { from, ignore_missing } => {
                self.include(from, *ignore_missing, scope, out)
            }
            StmtKind::Extends(parent) => self.extend(parent, scope, out),
            StmtKind::Block(block) => self.place_block(block, scope, out),
            _ => Ok(()),
        }
    }

    fn print(&self, value: &Obj, scope: &Scope, line: u32, out: &mut Output) -> Res<()> {
        let mut text = value.printed()?;
        if self.autoescape.get() && !matches!(value, Obj::Markup(_)) {
            text = html_escape(&text).into();
        }
        out.write(&text, scope.source(), line, Origin::Computed)
    }

    fn filtered(&self, filters: &[Applied<Filter>], body: &[Stmt], scope: &Scope) -> Res<Obj> {
        let text = self.capture(body, &scope.inner())?;
        filters.iter().try_fold(text, |value, filter| self.filter(value, filter, scope))
    }

    fn with(&self, assignments: &[(Target, Expr)], scope: &Scope) -> Res<Scope> {
        let inner = scope.inner();
        for (target, value) in assignments {
            self.assign(target, self.eval(value, scope)?, &inner)?;
        }
        Ok(inner)
    }

    pub(super) fn assign(&self, target: &Target, value: Obj, scope: &Scope) -> Res<()> {
        match target {
            Target::Name(name) => scope.set(name.clone(), value),
            Target::Attribute { namespace, name } => {
                let owner = self.variable(namespace, scope)?;
                let Some(Namespace(attributes)) = owner.downcast() else {
                    let fault = Fault::syntax("cannot assign attribute on non-namespace object");
                    return Err(
                        fault.with_hint(format!("for a dict, write: do {namespace}.update(…)"))
                    );
                };
                attributes.insert(name.clone(), value);
            }
            Target::Unpack(targets) => {
                for (target, item) in targets.iter().zip(unpack(&value, targets.len())?) {
                    self.assign(target, item, scope)?;
                }
            }
        }
        Ok(())
    }
}

fn unpack(value: &Obj, wanted: usize) -> Res<Vec<Obj>> {
    if !value.is_iterable() {
        fail!("cannot unpack non-iterable {} object", value.type_name());
    }
    let items = value.to_vec()?;
    match items.len() {
        got if got < wanted => fail!("not enough values to unpack (expected {wanted}, got {got})"),
        got if got > wanted => fail!("too many values to unpack (expected {wanted})"),
        _ => Ok(items),
    }
}
