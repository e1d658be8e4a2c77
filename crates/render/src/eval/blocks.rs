//! Running a whole template, with `extends` and `block`.

use std::rc::Rc;
use std::sync::Arc;

use super::{Loaded, Scope, Vm};
use crate::fault::{Fault, Res};
use crate::methods::Method;
use crate::obj::{Obj, Object};
use crate::output::Output;
use crate::syntax::{Block, Expr, Name};

/// A running template and those that it extends.
pub struct Page {
    /// The first is the child, whose blocks win.
    files: Vec<Rc<Loaded>>,
    /// The top-level variables.
    top: Scope,
}

impl Vm {
    /// Runs a template that sees `context`, and gives its top-level variables.
    pub(super) fn run_template(
        &self,
        file: &Rc<Loaded>,
        context: &Scope,
        out: &mut Output,
    ) -> Res<Scope> {
        let top = context.inner_for(file);
        self.pages.borrow_mut().push(Page { files: vec![file.clone()], top: top.clone() });
        let result = self.run_ancestor(0, &top, out);
        self.pages.borrow_mut().pop();
        result.map(|()| top)
    }

    fn ancestor(&self, generation: usize) -> Option<Rc<Loaded>> {
        self.pages.borrow().last()?.files.get(generation).cloned()
    }

    fn run_ancestor(&self, generation: usize, top: &Scope, out: &mut Output) -> Res<()> {
        let Some(file) = self.ancestor(generation) else { return Ok(()) };
        let was_muted = out.muted;
        self.nested(|| {
            self.run(&file.parsed.body, top, out)?;
            out.muted = was_muted;
            let Some(parent) = self.ancestor(generation + 1) else { return Ok(()) };
            let top = top.inner_for(&parent);
            self.pages.borrow_mut().last_mut().into_iter().for_each(|page| page.top = top.clone());
            self.run_ancestor(generation + 1, &top, out)
        })
    }

    pub(super) fn extend(&self, parent: &Expr, scope: &Scope, out: &mut Output) -> Res<()> {
        if std::mem::replace(&mut out.muted, true) {
            return Err(Fault::syntax("extended multiple times"));
        }
        let parent = self.require(&self.eval(parent, scope)?, scope)?;
        self.pages
            .borrow_mut()
            .last_mut()
            .into_iter()
            .for_each(|page| page.files.push(parent.clone()));
        Ok(())
    }

    pub(super) fn place_block(&self, block: &Block, scope: &Scope, out: &mut Output) -> Res<()> {
        if out.muted {
            return Ok(());
        }
        self.run_block(&block.name, 0, block.scoped.then_some(scope), out)
    }

    /// The block of this name in the nearest template that has one, after `skipped` others.
    fn find_block(&self, name: &str, skipped: usize) -> Option<(Arc<Block>, Rc<Loaded>, Scope)> {
        let pages = self.pages.borrow();
        let page = pages.last()?;
        let own = |file: &Rc<Loaded>| {
            let block = file.parsed.blocks.iter().find(|block| &*block.name == name)?;
            Some((block.clone(), file.clone(), page.top.clone()))
        };
        page.files.iter().filter_map(own).nth(skipped)
    }

    fn run_block(
        &self,
        name: &Name,
        skipped: usize,
        outer: Option<&Scope>,
        out: &mut Output,
    ) -> Res<()> {
        let found = self.find_block(name, skipped).filter(|(block, ..)| !block.required);
        let Some((block, file, top)) = found else {
            return Err(Fault::syntax(format!("no template provides the block '{name}'")));
        };
        let scope = outer.unwrap_or(&top).inner_for(&file);
        scope.set("super".into(), block_function(name.clone(), skipped + 1, outer.cloned()));
        self.nested(|| self.run(&block.body, &scope, out).map(drop))
    }
}

fn block_function(name: Name, skipped: usize, outer: Option<Scope>) -> Obj {
    Method::of("block", move |vm, call| {
        call.none()?;
        let mut out = Output::default();
        vm.run_block(&name, skipped, outer.as_ref(), &mut out)?;
        Ok(vm.rendered(out))
    })
}

/// The variable `self`, whose attributes are the blocks.
pub struct Blocks;

impl Object for Blocks {
    fn type_name(&self) -> &'static str {
        "jinja2.runtime.TemplateReference"
    }

    fn attribute(self: Rc<Self>, vm: &Vm, name: &str) -> Res<Option<Obj>> {
        Ok(vm.find_block(name, 0).map(|_| block_function(name.into(), 0, None)))
    }
}
