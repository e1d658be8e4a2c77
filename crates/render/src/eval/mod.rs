//! Runs parsed templates.

mod blocks;
mod data;
mod expr;
mod functions;
mod imports;
mod loops;
mod macros;
mod scope;
mod stmt;
mod variables;

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};
use std::sync::Arc;

use api::{Ctx, Template};
pub use blocks::Blocks;
pub use functions::Functions;
pub use imports::Module;
pub use scope::Scope;

use crate::Renderer;
use crate::fault::{Fault, Kind, Res, fail};
use crate::limits;
use crate::obj::{Obj, Undefined};
use crate::output::Output;
use crate::source::Source;
use crate::syntax::{self, Options};

/// A template with the file that it came from.
pub struct Loaded {
    pub source: Arc<Source>,
    parsed: Arc<syntax::Template>,
}

/// One render: a template and all that it imports.
pub struct Vm {
    pub cx: Ctx,
    pub data: data::Data,
    pub renderer: Renderer,
    options: Arc<Options>,
    imports: imports::Imports,
    /// The templates that are running, innermost last.
    pages: RefCell<Vec<blocks::Page>>,
    /// Scopes that hold a macro, which holds them in turn.
    closures: RefCell<Vec<Weak<scope::Frame>>>,
    autoescape: Cell<bool>,
    depth: Cell<u32>,
    steps: Cell<u64>,
}

/// Whether a template makes a file's text or, in a pipe, data.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Text,
    Pipe,
}

/// Renders `source`, which is the decoded text of `template` or what a pipe has made of that.
pub fn render(
    renderer: &Renderer,
    cx: &Ctx,
    template: &Template<'_>,
    source: Arc<Source>,
    purpose: Purpose,
) -> Res<Output> {
    let cx = cx.scoped(|scope| scope.reveal_pillar = true);
    let variables = variables::given(template, purpose);
    let is_sls = variables.get("sls").is_some_and(|sls| *sls != "");
    let mut options = Options::configured(cx.config(), is_sls);
    let header = options.apply_header(&source.text);
    let vm = Vm {
        // Only pillar has imports of its own, and one job may compile that for many minions.
        data: data::Data::new(&cx, purpose, template.imports.is_some()),
        renderer: renderer.clone(),
        options: Arc::new(options),
        imports: imports::Imports::new(&cx, template, variables),
        pages: RefCell::default(),
        closures: RefCell::default(),
        autoescape: Cell::new(false),
        depth: Cell::new(0),
        steps: Cell::new(0),
        cx,
    };
    let mut out = if purpose == Purpose::Pipe { Output::traced() } else { Output::default() };
    let file = vm.parse(source.clone(), header)?;
    vm.run_template(&file, &vm.imports.globals(&file), &mut out)?;
    vm.data.save(&vm.cx);
    // Jinja drops a template's last line break, and Salt puts one back.
    out.text.extend(source.text.ends_with('\n').then_some('\n'));
    Ok(out)
}

impl Vm {
    pub fn is_strict(&self) -> bool {
        !self.cx.config().render.allow_undefined
    }

    pub fn undefined(&self, reason: impl Into<String>) -> Obj {
        Undefined::because(Fault::of_kind(Kind::Undefined, reason), self.is_strict())
    }

    fn parse(&self, source: Arc<Source>, header: Option<usize>) -> Res<Rc<Loaded>> {
        let key = (source.text.clone(), self.options.clone(), header);
        let parse = || limits::with_stack(|| syntax::parse(&source, &self.options, header));
        let templates = &self.renderer.caches.templates;
        let parsed = templates.get_or_make(key, source.text.len(), || parse().map(Arc::new))?;
        Ok(Rc::new(Loaded { source, parsed }))
    }

    /// Counts one loop pass or call.
    fn step(&self) -> Res<()> {
        self.steps.set(self.steps.get() + 1);
        if self.steps.get() > limits::STEPS {
            fail!("the template makes more than {} loop passes and calls", limits::STEPS);
        }
        Ok(())
    }

    /// Runs a macro, an include or anything else that can lead back to itself.
    pub fn nested<T>(&self, work: impl FnOnce() -> Res<T>) -> Res<T> {
        let depth = self.depth.get();
        if depth >= limits::CALL_DEPTH {
            fail!(
                "maximum recursion depth exceeded: macros, includes or imports are nested more \
                 than {} deep",
                limits::CALL_DEPTH
            );
        }
        self.step()?;
        self.depth.set(depth + 1);
        let result = limits::with_stack(work);
        self.depth.set(depth);
        result
    }
}

impl Drop for Vm {
    fn drop(&mut self) {
        self.closures.take().iter().filter_map(Weak::upgrade).for_each(|frame| frame.clear());
    }
}
