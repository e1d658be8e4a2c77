//! minijinja's expressions into ours.

use minijinja::machinery::{Span, ast};
use minijinja::value::ValueKind;
use value::Value;

use super::lower::{Lowering, name};
use super::tree::*;
use crate::fault::{Fault, Res};
use crate::filters::{self, Filter};
use crate::{limits, predicates};

impl Lowering<'_> {
    pub fn expr(&mut self, expr: &ast::Expr<'_>) -> Res<Expr> {
        Ok(Expr { line: self.line(expr.span()), kind: limits::with_stack(|| self.kind(expr))? })
    }

    pub fn optional(&mut self, expr: Option<&ast::Expr<'_>>) -> Res<Option<Expr>> {
        expr.map(|expr| self.expr(expr)).transpose()
    }

    fn boxed(&mut self, expr: &ast::Expr<'_>) -> Res<Box<Expr>> {
        self.expr(expr).map(Box::new)
    }

    fn all(&mut self, items: &[ast::Expr<'_>]) -> Res<Vec<Expr>> {
        items.iter().map(|item| self.expr(item)).collect()
    }

    fn kind(&mut self, expr: &ast::Expr<'_>) -> Res<ExprKind> {
        use ast::Expr as E;
        Ok(match expr {
            E::Const(it) => ExprKind::Constant(self.constant(it)?),
            E::Var(it) => self.lookup(it.id),
            E::List(it) => ExprKind::List(self.all(&it.items)?),
            E::Tuple(it) => ExprKind::Tuple(self.all(&it.items)?),
            E::Map(it) => {
                ExprKind::Dict(self.all(&it.keys)?.into_iter().zip(self.all(&it.values)?).collect())
            }
            E::GetAttr(it) => ExprKind::Attribute(self.boxed(&it.expr)?, name(it.name)),
            E::GetItem(it) => {
                ExprKind::Item(self.boxed(&it.expr)?, self.boxed(&it.subscript_expr)?)
            }
            E::Slice(it) => {
                let mut bound = |bound: &Option<_>| self.optional(bound.as_ref());
                let bounds = [bound(&it.start)?, bound(&it.stop)?, bound(&it.step)?];
                ExprKind::Slice(self.boxed(&it.expr)?, Box::new(bounds))
            }
            E::Call(it) => ExprKind::Call(self.boxed(&it.expr)?, self.arguments(&it.args)?),
            E::Filter(it) => {
                let input = it.expr.as_ref().ok_or_else(|| Fault::syntax("nothing to filter"))?;
                ExprKind::Filter(self.boxed(input)?, Box::new(self.filter(it)?))
            }
            E::Test(it) => {
                let test = self.applied(it.name, predicates::find, &it.args, it.span())?;
                ExprKind::Test(self.boxed(&it.expr)?, Box::new(test))
            }
            E::UnaryOp(it) => match it.op {
                ast::UnaryOpKind::Not => ExprKind::Not(self.boxed(&it.expr)?),
                ast::UnaryOpKind::Neg => ExprKind::Negate(self.boxed(&it.expr)?),
            },
            E::BinOp(it) => self.binary(it)?,
            E::Compare(it) => self.chain(it)?,
            E::IfExpr(it) => self.under(true, |this| this.choice(it))?,
        })
    }

    fn constant(&self, constant: &ast::Spanned<ast::Const>) -> Res<Value> {
        let value = &constant.value;
        let converted = match value.kind() {
            ValueKind::Bool => Some(value.is_true().into()),
            ValueKind::String => value.as_str().map(Value::from),
            ValueKind::Number if value.is_integer() => {
                i128::try_from(value.clone()).ok().map(Value::Int)
            }
            ValueKind::Number => f64::try_from(value.clone()).ok().map(Value::Float),
            _ => Some(Value::Null),
        };
        converted.ok_or_else(|| self.placed(Fault::syntax("too large a number"), constant.span()))
    }

    fn lookup(&mut self, variable: &str) -> ExprKind {
        self.extras.varargs |= variable == "varargs";
        self.extras.kwargs |= variable == "kwargs";
        self.extras.caller |= variable == "caller";
        ExprKind::Variable(name(variable))
    }

    pub fn arguments(&mut self, args: &[ast::CallArg<'_>]) -> Res<Vec<Argument>> {
        let argument = |arg: &_| {
            Ok(match arg {
                ast::CallArg::Pos(value) => Argument::Positional(self.expr(value)?),
                ast::CallArg::Kwarg(key, value) => Argument::Named(name(key), self.expr(value)?),
                ast::CallArg::PosSplat(value) => Argument::Spread(self.expr(value)?),
                ast::CallArg::KwargSplat(value) => Argument::SpreadNamed(self.expr(value)?),
            })
        };
        args.iter().map(argument).collect()
    }

    fn applied<F>(
        &mut self,
        name: &str,
        find: fn(&str) -> Res<F>,
        args: &[ast::CallArg<'_>],
        span: Span,
    ) -> Res<Applied<F>> {
        let function = match find(name) {
            Err(unknown) if !self.conditional => return Err(self.placed(unknown, span)),
            found => found.ok(),
        };
        Ok(Applied { name: name.into(), function, args: self.arguments(args)? })
    }

    fn filter(&mut self, it: &ast::Spanned<ast::Filter<'_>>) -> Res<Applied<Filter>> {
        self.applied(it.name, filters::find, &it.args, it.span())
    }

    /// The filters of a block, first to last.
    pub fn filters(&mut self, mut last: Option<&ast::Expr<'_>>) -> Res<Vec<Applied<Filter>>> {
        let mut chain = Vec::new();
        while let Some(ast::Expr::Filter(filter)) = last {
            chain.push(self.filter(filter)?);
            last = filter.expr.as_ref();
        }
        chain.reverse();
        Ok(chain)
    }

    fn binary(&mut self, it: &ast::BinOp<'_>) -> Res<ExprKind> {
        use ast::BinOpKind as B;
        let (left, right) = (self.boxed(&it.left)?, self.boxed(&it.right)?);
        let compare = |comparison, left, right| ExprKind::Compare(left, vec![(comparison, right)]);
        Ok(match it.op {
            B::ScAnd => ExprKind::And(left, right),
            B::ScOr => ExprKind::Or(left, right),
            B::Add => ExprKind::Binary(Operator::Add, left, right),
            B::Sub => ExprKind::Binary(Operator::Subtract, left, right),
            B::Mul => ExprKind::Binary(Operator::Multiply, left, right),
            B::Div => ExprKind::Binary(Operator::Divide, left, right),
            B::FloorDiv => ExprKind::Binary(Operator::FloorDivide, left, right),
            B::Rem => ExprKind::Binary(Operator::Remainder, left, right),
            B::Pow => ExprKind::Binary(Operator::Power, left, right),
            B::Concat => ExprKind::Binary(Operator::Concatenate, left, right),
            B::Eq => compare(Comparison::Equal, left, *right),
            B::Ne => compare(Comparison::NotEqual, left, *right),
            B::Lt => compare(Comparison::Less, left, *right),
            B::Lte => compare(Comparison::LessOrEqual, left, *right),
            B::Gt => compare(Comparison::Greater, left, *right),
            B::Gte => compare(Comparison::GreaterOrEqual, left, *right),
            B::In => compare(Comparison::In, left, *right),
        })
    }

    fn chain(&mut self, it: &ast::Compare<'_>) -> Res<ExprKind> {
        use ast::CompareOpKind as C;
        let first = self.boxed(&it.expr)?;
        let link = |link: &ast::CompareOp<'_>| {
            let comparison = match link.op {
                C::Eq => Comparison::Equal,
                C::Ne => Comparison::NotEqual,
                C::Lt => Comparison::Less,
                C::Lte => Comparison::LessOrEqual,
                C::Gt => Comparison::Greater,
                C::Gte => Comparison::GreaterOrEqual,
                C::In => Comparison::In,
                C::NotIn => Comparison::NotIn,
            };
            Ok((comparison, self.expr(&link.expr)?))
        };
        Ok(ExprKind::Compare(first, it.ops.iter().map(link).collect::<Res<_>>()?))
    }

    fn choice(&mut self, it: &ast::IfExpr<'_>) -> Res<ExprKind> {
        Ok(ExprKind::Choice {
            condition: self.boxed(&it.test_expr)?,
            then: self.boxed(&it.true_expr)?,
            otherwise: self.optional(it.false_expr.as_ref())?.map(Box::new),
        })
    }
}
