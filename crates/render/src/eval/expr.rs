//! Expressions.

use super::{Scope, Vm};
use crate::call::Call;
use crate::fault::{Fault, Kind, Res, fail};
use crate::filters::{self, Filter};
use crate::limits;
use crate::obj::{Dict, Obj, Undefined};
use crate::predicates::{self, Predicate};
use crate::syntax::{Applied, Argument, Comparison, Expr, ExprKind};

impl Vm {
    pub(super) fn eval(&self, expr: &Expr, scope: &Scope) -> Res<Obj> {
        let result = match &expr.kind {
            ExprKind::Constant(value) => return Ok(value.into()),
            ExprKind::Variable(name) => self.variable(name, scope),
            _ => limits::with_stack(|| self.compound(expr, scope)),
        };
        result.map_err(|fault| self.place(fault, scope, expr.line))
    }

    pub(super) fn place(&self, mut fault: Fault, scope: &Scope, line: u32) -> Fault {
        if let Some(name) = fault.take_unknown_variable() {
            fault = fault.suggesting(&name, self.variable_names(scope));
        }
        fault.at(scope.source(), line)
    }

    pub(super) fn holds(&self, condition: &Expr, scope: &Scope) -> Res<bool> {
        self.eval(condition, scope)?.is_true().map_err(|it| self.place(it, scope, condition.line))
    }

    fn compound(&self, expr: &Expr, scope: &Scope) -> Res<Obj> {
        let eval = |expr: &Expr| self.eval(expr, scope);
        match &expr.kind {
            ExprKind::Constant(_) | ExprKind::Variable(_) => eval(expr),
            ExprKind::List(items) => items.iter().map(eval).collect(),
            ExprKind::Tuple(items) => items.iter().map(eval).collect::<Res<_>>().map(Obj::tuple),
            ExprKind::Dict(entries) => {
                let entries =
                    entries.iter().map(|(key, value)| Ok((eval(key)?.key()?, eval(value)?)));
                entries.collect::<Res<Dict>>().map(Obj::Dict)
            }
            ExprKind::Attribute(owner, name) => eval(owner)?.dotted(self, name),
            ExprKind::Item(owner, key) => eval(owner)?.subscript(self, &eval(key)?),
            ExprKind::Slice(owner, bounds) => {
                let bound = |index: usize| bounds[index].as_ref().map_or(Ok(Obj::None), eval);
                eval(owner)?.slice(&[bound(0)?, bound(1)?, bound(2)?])
            }
            ExprKind::Call(callee, args) => {
                let (callee, call) = (eval(callee)?, self.arguments("", args, scope)?);
                self.call_from(&callee, call, scope, expr.line)
            }
            ExprKind::Filter(input, filter) => self.filter(eval(input)?, filter, scope),
            ExprKind::Test(input, test) => self.test(&eval(input)?, test, scope).map(Obj::Bool),
            ExprKind::Not(operand) => Ok(Obj::Bool(!self.holds(operand, scope)?)),
            ExprKind::Negate(operand) => eval(operand)?.negate(),
            ExprKind::And(left, right) => {
                eval(left).and_then(|left| if left.is_true()? { eval(right) } else { Ok(left) })
            }
            ExprKind::Or(left, right) => {
                eval(left).and_then(|left| if left.is_true()? { Ok(left) } else { eval(right) })
            }
            ExprKind::Binary(operator, left, right) => {
                eval(left)?.operate(*operator, &eval(right)?)
            }
            ExprKind::Compare(first, links) => {
                self.chain(eval(first)?, links, scope).map(Obj::Bool)
            }
            ExprKind::Choice { condition, then, .. } if self.holds(condition, scope)? => eval(then),
            ExprKind::Choice { otherwise: Some(otherwise), .. } => eval(otherwise),
            ExprKind::Choice { .. } => Ok(missing_else(expr.line)),
        }
    }

    fn chain(&self, mut left: Obj, links: &[(Comparison, Expr)], scope: &Scope) -> Res<bool> {
        for (comparison, right) in links {
            let right = self.eval(right, scope)?;
            if !left.compare(*comparison, &right)? {
                return Ok(false);
            }
            left = right;
        }
        Ok(true)
    }

    pub(super) fn arguments<'a>(
        &self,
        name: &'a str,
        args: &[Argument],
        scope: &Scope,
    ) -> Res<Call<'a>> {
        let mut call = Call::new(name, Vec::new());
        for argument in args {
            match argument {
                Argument::Positional(value) => call.positional.push(self.eval(value, scope)?),
                Argument::Named(name, value) => {
                    call.named.push((name.clone(), self.eval(value, scope)?))
                }
                Argument::Spread(values) => {
                    call.positional.extend(self.eval(values, scope)?.to_vec()?)
                }
                Argument::SpreadNamed(values) => {
                    for (name, value) in self.eval(values, scope)?.expect_dict()?.entries() {
                        let value::Value::Str(name) = name else {
                            fail!("keywords must be strings")
                        };
                        call.named.push((name, value));
                    }
                }
            }
        }
        Ok(call)
    }

    pub fn call(&self, callee: &Obj, call: Call<'_>) -> Res<Obj> {
        match callee {
            Obj::Object(object) => object.clone().call(self, call),
            _ => Err(callee.misfit(|kind| format!("'{kind}' object is not callable"))),
        }
    }

    pub(super) fn call_from(
        &self,
        callee: &Obj,
        call: Call<'_>,
        scope: &Scope,
        line: u32,
    ) -> Res<Obj> {
        self.call(callee, call).map_err(|fault| fault.through(scope.source(), line))
    }

    pub(super) fn filter(&self, input: Obj, filter: &Applied<Filter>, scope: &Scope) -> Res<Obj> {
        let function = filter.function.map_or_else(|| filters::find(&filter.name), Ok)?;
        function(self, input, self.arguments(&filter.name, &filter.args, scope)?)
    }

    fn test(&self, input: &Obj, test: &Applied<Predicate>, scope: &Scope) -> Res<bool> {
        let function = test.function.map_or_else(|| predicates::find(&test.name), Ok)?;
        function(self, input, self.arguments(&test.name, &test.args, scope)?)
    }
}

fn missing_else(line: u32) -> Obj {
    let reason = format!("the inline if-expression on line {line} is false and has no 'else'");
    Undefined::because(Fault::of_kind(Kind::Undefined, reason), false)
}
