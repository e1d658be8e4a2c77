//! `for`, and the `loop` variable.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::{Arc, LazyLock};

use super::stmt::Flow;
use super::{Scope, Vm};
use crate::call::Call;
use crate::fault::{Res, fail};
use crate::methods::Method;
use crate::obj::{Iter, Obj, Object};
use crate::output::Output;
use crate::syntax::{For, Name};

static LOOP: LazyLock<Name> = LazyLock::new(|| "loop".into());

#[rustfmt::skip]
const ATTRIBUTES: &[&str] = &[
    "index", "index0", "revindex", "revindex0", "first", "last", "length", "depth", "depth0",
    "previtem", "nextitem", "cycle", "changed",
];

/// Items are fetched and filtered no sooner than Jinja would: a condition may depend on what
/// earlier passes did.
struct Loop {
    each: Arc<For>,
    outer: Scope,
    depth: usize,
    source: RefCell<Iter>,
    state: RefCell<State>,
}

#[derive(Default)]
struct State {
    /// Items that `loop.last` or `loop.length` has fetched before their turn.
    ahead: VecDeque<Obj>,
    passes: usize,
    previous: Option<Obj>,
    current: Option<Obj>,
    last_changed: Option<Obj>,
}

impl Vm {
    pub(super) fn run_loop(
        &self,
        each: &Arc<For>,
        items: &Obj,
        outer: &Scope,
        depth: usize,
        out: &mut Output,
    ) -> Res<Flow> {
        let (source, state) = (RefCell::new(items.iter()?), RefCell::default());
        let state =
            Rc::new(Loop { each: each.clone(), outer: outer.clone(), depth, source, state });
        let mut has_finished_a_pass = false;
        while let Some(item) = state.advance(self)? {
            let scope = outer.inner();
            self.assign(&each.target, item, &scope)?;
            scope.set(LOOP.clone(), Obj::Object(state.clone()));
            match self.run(&each.body, &scope, out)? {
                Flow::Onward => has_finished_a_pass = true,
                Flow::Continue => {}
                Flow::Break => break,
            }
        }
        // In Jinja, `else` also runs when every pass ended in `continue` or `break`.
        match has_finished_a_pass {
            true => Ok(Flow::Onward),
            false => self.run(&each.otherwise, &outer.inner(), out),
        }
    }
}

impl Loop {
    fn advance(&self, vm: &Vm) -> Res<Option<Obj>> {
        self.look_ahead(vm, 1)?;
        let state = &mut *self.state.borrow_mut();
        let Some(item) = state.ahead.pop_front() else { return Ok(None) };
        state.previous = state.current.replace(item.clone());
        state.passes += 1;
        Ok(Some(item))
    }

    /// Fetches until `wanted` items are waiting or there are no more, and says how many are.
    fn look_ahead(&self, vm: &Vm, wanted: usize) -> Res<usize> {
        while self.state.borrow().ahead.len() < wanted {
            let Some(item) = self.source.borrow_mut().next().transpose()? else { break };
            vm.step()?;
            if self.accepts(vm, &item)? {
                self.state.borrow_mut().ahead.push_back(item);
            }
        }
        Ok(self.state.borrow().ahead.len())
    }

    fn accepts(&self, vm: &Vm, item: &Obj) -> Res<bool> {
        let Some(condition) = &self.each.condition else { return Ok(true) };
        let scope = self.outer.inner();
        vm.assign(&self.each.target, item.clone(), &scope)?;
        vm.nested(|| vm.holds(condition, &scope))
    }

    fn cycle(&self, call: Call<'_>) -> Res<Obj> {
        let items = call.rest()?;
        match (self.state.borrow().passes - 1).checked_rem(items.len()) {
            Some(index) => Ok(items[index].clone()),
            None => fail!("no items for cycling given"),
        }
    }

    fn changed(&self, call: Call<'_>) -> Res<Obj> {
        let now = Obj::tuple(call.rest()?);
        let before = self.state.borrow_mut().last_changed.replace(now.clone());
        Ok(Obj::Bool(!before.map_or(Ok(false), |before| before.is_equal(&now))?))
    }
}

impl Object for Loop {
    fn type_name(&self) -> &'static str {
        "jinja2.runtime.LoopContext"
    }

    fn attribute(self: Rc<Self>, vm: &Vm, name: &str) -> Res<Option<Obj>> {
        let passes = self.state.borrow().passes;
        Ok(Some(match name {
            "index" => passes.into(),
            "index0" => (passes - 1).into(),
            "revindex" => (self.look_ahead(vm, usize::MAX)? + 1).into(),
            "revindex0" => self.look_ahead(vm, usize::MAX)?.into(),
            "first" => (passes == 1).into(),
            "last" => (self.look_ahead(vm, 1)? == 0).into(),
            "length" => (self.look_ahead(vm, usize::MAX)? + passes).into(),
            "depth" => (self.depth + 1).into(),
            "depth0" => self.depth.into(),
            "previtem" => {
                let previous = self.state.borrow().previous.clone();
                previous.unwrap_or_else(|| vm.undefined("there is no previous item"))
            }
            "nextitem" => {
                self.look_ahead(vm, 1)?;
                let next = self.state.borrow().ahead.front().cloned();
                next.unwrap_or_else(|| vm.undefined("there is no next item"))
            }
            "cycle" => Method::of("cycle", move |_, call| self.cycle(call)),
            "changed" => Method::of("changed", move |_, call| self.changed(call)),
            _ => return Ok(None),
        }))
    }

    fn attribute_names(&self) -> Vec<String> {
        ATTRIBUTES.iter().map(ToString::to_string).collect()
    }

    fn is_callable(&self) -> bool {
        true
    }

    fn call(self: Rc<Self>, vm: &Vm, call: Call<'_>) -> Res<Obj> {
        if !self.each.recursive {
            fail!("The loop must have the 'recursive' marker to be called recursively.");
        }
        let (items, mut out) = (Call { name: "loop", ..call }.one("iterable")?, Output::default());
        vm.nested(|| vm.run_loop(&self.each, &items, &self.outer, self.depth + 1, &mut out))?;
        Ok(vm.rendered(out))
    }
}
