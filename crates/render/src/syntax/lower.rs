//! minijinja's statements into ours.

use std::collections::HashMap;
use std::sync::Arc;

use minijinja::machinery::{Span, ast};

use super::prepass::{Note, UNRESERVED};
use super::{Lines, Options, tree::*};
use crate::fault::{Fault, Res};
use crate::source::Source;

pub(super) struct Lowering<'a> {
    source: &'a Source,
    options: &'a Options,
    lines: &'a Lines,
    notes: &'a HashMap<u32, Note>,
    blocks: Vec<Arc<Block>>,
    /// What the macro being lowered has named so far.
    pub extras: Extras,
    /// Directly under an `if`, where Jinja2 lets unknown filters and tests pass.
    pub conditional: bool,
}

pub(super) fn template(
    parsed: &ast::Stmt<'_>,
    source: &Source,
    options: &Options,
    lines: &Lines,
    notes: &HashMap<u32, Note>,
) -> Res<Template> {
    let (blocks, extras) = (Vec::new(), Extras::default());
    let mut lowering =
        Lowering { source, options, lines, notes, blocks, extras, conditional: false };
    let body = match parsed {
        ast::Stmt::Template(template) => lowering.body(&template.children)?,
        other => vec![lowering.stmt(other)?],
    };
    Ok(Template { body, blocks: lowering.blocks })
}

pub(super) fn name(written: &str) -> Name {
    written.strip_prefix(UNRESERVED).unwrap_or(written).into()
}

impl Lowering<'_> {
    pub fn line(&self, span: Span) -> u32 {
        self.lines.of(span.start_offset)
    }

    pub fn placed(&self, fault: Fault, span: Span) -> Fault {
        fault.at(self.source, self.line(span))
    }

    fn note(&self, span: Span) -> Option<Note> {
        self.notes.get(&span.start_offset).copied()
    }

    pub fn under<T>(&mut self, conditional: bool, lower: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.conditional, conditional);
        let lowered = lower(self);
        self.conditional = outer;
        lowered
    }

    fn body(&mut self, statements: &[ast::Stmt<'_>]) -> Res<Body> {
        statements.iter().map(|stmt| self.stmt(stmt)).collect()
    }

    /// A body that has a scope of its own.
    fn inner(&mut self, statements: &[ast::Stmt<'_>]) -> Res<Body> {
        self.under(false, |this| this.body(statements))
    }

    fn stmt(&mut self, stmt: &ast::Stmt<'_>) -> Res<Stmt> {
        use ast::Stmt as S;
        let (span, kind) = match stmt {
            S::EmitRaw(it) => (it.span(), StmtKind::Text(self.options.with_line_ends(it.raw))),
            S::EmitExpr(it) => (it.span(), StmtKind::Print(self.expr(&it.expr)?)),
            S::IfCond(it) => (it.span(), self.under(true, |this| this.condition(it))?),
            S::ForLoop(it) => (it.span(), self.for_loop(it)?),
            S::Break(it) => (it.span(), StmtKind::Break),
            S::Continue(it) => (it.span(), StmtKind::Continue),
            S::Set(it) => (it.span(), self.set(it)?),
            S::SetBlock(it) => (it.span(), self.set_block(it)?),
            S::WithBlock(it) => (it.span(), self.with_block(it)?),
            S::FilterBlock(it) => {
                let (filters, body) = (self.filters(Some(&it.filter))?, self.inner(&it.body)?);
                (it.span(), StmtKind::FilterBlock { filters, body })
            }
            S::AutoEscape(it) => {
                let (enabled, body) = (self.expr(&it.enabled)?, self.inner(&it.body)?);
                (it.span(), StmtKind::Autoescape { enabled, body })
            }
            S::Macro(it) => (it.span(), StmtKind::Macro(self.definition(it)?)),
            S::CallBlock(it) => (it.span(), self.call_block(it)?),
            S::Import(it) => (it.span(), self.import(it)?),
            S::FromImport(it) => (it.span(), self.import_names(it)?),
            S::Include(it) => {
                let from = self.reference(&it.name, it.span())?;
                (it.span(), StmtKind::Include { from, ignore_missing: it.ignore_missing })
            }
            S::Extends(it) => (it.span(), StmtKind::Extends(self.expr(&it.name)?)),
            S::Block(it) => (it.span(), self.block(it)?),
            S::Do(_) | S::Template(_) => return Err(Fault::syntax("unexpected statement")),
        };
        Ok(Stmt { line: self.line(span), kind })
    }

    fn condition(&mut self, first: &ast::Spanned<ast::IfCond<'_>>) -> Res<StmtKind> {
        if self.note(first.span()) == Some(Note::Profile) {
            let (label, body) = (self.expr(&first.expr)?, self.body(&first.true_body)?);
            return Ok(StmtKind::Profile { label, body });
        }
        let (mut branches, mut branch) = (Vec::new(), first);
        loop {
            branches.push((self.expr(&branch.expr)?, self.body(&branch.true_body)?));
            match branch.false_body.as_slice() {
                [ast::Stmt::IfCond(next)] if self.note(next.span()).is_none() => branch = next,
                rest => return Ok(StmtKind::If { branches, otherwise: self.body(rest)? }),
            }
        }
    }

    fn for_loop(&mut self, it: &ast::ForLoop<'_>) -> Res<StmtKind> {
        Ok(StmtKind::For(Arc::new(For {
            target: self.target(&it.target)?,
            items: self.expr(&it.iter)?,
            condition: self.optional(it.filter_expr.as_ref())?,
            recursive: it.recursive,
            body: self.inner(&it.body)?,
            otherwise: self.inner(&it.else_body)?,
        })))
    }

    fn set(&mut self, it: &ast::Spanned<ast::Set<'_>>) -> Res<StmtKind> {
        let value = self.expr(&it.expr)?;
        Ok(match self.note(it.span()) {
            Some(Note::Do) => StmtKind::Do(value),
            Some(Note::Print) => StmtKind::Print(value),
            _ => StmtKind::Set(self.target(&it.target)?, value),
        })
    }

    fn set_block(&mut self, it: &ast::Spanned<ast::SetBlock<'_>>) -> Res<StmtKind> {
        let (target, body) = (self.target(&it.target)?, self.inner(&it.body)?);
        Ok(match self.note(it.span()) {
            Some(Note::Load(format)) => StmtKind::Load { target, format, body },
            _ => StmtKind::SetBlock { target, filters: self.filters(it.filter.as_ref())?, body },
        })
    }

    fn with_block(&mut self, it: &ast::WithBlock<'_>) -> Res<StmtKind> {
        let assignment = |(target, value): &(_, _)| Ok((self.target(target)?, self.expr(value)?));
        let assignments = it.assignments.iter().map(assignment).collect::<Res<_>>()?;
        Ok(StmtKind::With { assignments, body: self.inner(&it.body)? })
    }

    fn target(&self, target: &ast::Expr<'_>) -> Res<Target> {
        match target {
            ast::Expr::List(list) => {
                list.items.iter().map(|it| self.target(it)).collect::<Res<_>>().map(Target::Unpack)
            }
            ast::Expr::GetAttr(it) => {
                Ok(Target::Attribute { namespace: self.variable(&it.expr)?, name: name(it.name) })
            }
            _ => self.variable(target).map(Target::Name),
        }
    }

    fn variable(&self, expr: &ast::Expr<'_>) -> Res<Name> {
        match expr {
            ast::Expr::Var(variable) => Ok(name(variable.id)),
            _ => Err(self.placed(Fault::syntax("expected a plain name"), expr.span())),
        }
    }

    fn definition(&mut self, it: &ast::Macro<'_>) -> Res<Arc<Macro>> {
        let outer = std::mem::take(&mut self.extras);
        let required = it.args.len() - it.defaults.len();
        let mut params = Vec::new();
        for (index, param) in it.args.iter().enumerate() {
            let default = index.checked_sub(required).map(|index| &it.defaults[index]);
            params.push((self.variable(param)?, self.optional(default)?));
        }
        let body = self.inner(&it.body)?;
        let named = self.extras;
        self.extras = Extras {
            varargs: outer.varargs || named.varargs,
            kwargs: outer.kwargs || named.kwargs,
            caller: outer.caller || named.caller,
        };
        let is_free = |special: &str| params.iter().all(|(name, _)| &**name != special);
        let takes = Extras {
            varargs: named.varargs && is_free("varargs"),
            kwargs: named.kwargs && is_free("kwargs"),
            caller: named.caller && is_free("caller"),
        };
        Ok(Arc::new(Macro { name: name(it.name), params, takes, body }))
    }

    fn call_block(&mut self, it: &ast::CallBlock<'_>) -> Res<StmtKind> {
        let (callee, args) = (self.expr(&it.call.expr)?, self.arguments(&it.call.args)?);
        Ok(StmtKind::CallBlock { callee, args, caller: self.definition(&it.macro_decl)? })
    }

    fn reference(&mut self, name: &ast::Expr<'_>, tag: Span) -> Res<Reference> {
        let with_context = matches!(self.note(tag), Some(Note::Import { with_context: true, .. }));
        Ok(Reference { name: self.expr(name)?, with_context })
    }

    fn import(&mut self, it: &ast::Spanned<ast::Import<'_>>) -> Res<StmtKind> {
        let format = match self.note(it.span()) {
            Some(Note::Import { format, .. }) => format,
            _ => None,
        };
        let from = self.reference(&it.expr, it.span())?;
        Ok(StmtKind::Import { from, alias: self.variable(&it.name)?, format })
    }

    fn import_names(&mut self, it: &ast::Spanned<ast::FromImport<'_>>) -> Res<StmtKind> {
        let pair = |(name, alias): &(_, Option<_>)| {
            Ok((self.variable(name)?, self.variable(alias.as_ref().unwrap_or(name))?))
        };
        let names = it.names.iter().map(pair).collect::<Res<_>>()?;
        Ok(StmtKind::ImportNames { from: self.reference(&it.expr, it.span())?, names })
    }

    fn block(&mut self, it: &ast::Spanned<ast::Block<'_>>) -> Res<StmtKind> {
        let scoped = self.note(it.span()) == Some(Note::ScopedBlock);
        let body = self.inner(&it.body)?;
        let block = Arc::new(Block { name: name(it.name), scoped, required: it.required, body });
        self.blocks.push(block.clone());
        Ok(StmtKind::Block(block))
    }
}
