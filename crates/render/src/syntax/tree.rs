//! A parsed template. It owns its text and names no file, so that one copy serves every render.

use std::sync::Arc;

use value::Value;

use crate::filters::Filter;
use crate::predicates::Predicate;

pub type Name = Arc<str>;
pub type Body = Vec<Stmt>;

pub struct Template {
    pub body: Body,
    /// Every block, however deeply it is nested.
    pub blocks: Vec<Arc<Block>>,
}

pub struct Stmt {
    pub line: u32,
    pub kind: StmtKind,
}

pub enum StmtKind {
    Text(String),
    Print(Expr),
    Do(Expr),
    If { branches: Vec<(Expr, Body)>, otherwise: Body },
    For(Arc<For>),
    Break,
    Continue,
    Set(Target, Expr),
    SetBlock { target: Target, filters: Vec<Applied<Filter>>, body: Body },
    Load { target: Target, format: Format, body: Body },
    FilterBlock { filters: Vec<Applied<Filter>>, body: Body },
    With { assignments: Vec<(Target, Expr)>, body: Body },
    Autoescape { enabled: Expr, body: Body },
    Profile { label: Expr, body: Body },
    Macro(Arc<Macro>),
    CallBlock { callee: Expr, args: Vec<Argument>, caller: Arc<Macro> },
    Import { from: Reference, alias: Name, format: Option<Format> },
    ImportNames { from: Reference, names: Vec<(Name, Name)> },
    Include { from: Reference, ignore_missing: bool },
    Extends(Expr),
    Block(Arc<Block>),
}

/// How `load_*` and `import_*` read their text.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Format {
    Yaml,
    Json,
    Text,
}

/// Another template, and whether it sees this one's variables.
pub struct Reference {
    pub name: Expr,
    pub with_context: bool,
}

pub struct For {
    pub target: Target,
    pub items: Expr,
    pub condition: Option<Expr>,
    pub recursive: bool,
    pub body: Body,
    pub otherwise: Body,
}

pub struct Macro {
    pub name: Name,
    /// Each with its default.
    pub params: Vec<(Name, Option<Expr>)>,
    pub takes: Extras,
    pub body: Body,
}

/// The special variables that a macro's body names. It accepts only those.
#[derive(Clone, Copy, Default)]
pub struct Extras {
    pub varargs: bool,
    pub kwargs: bool,
    pub caller: bool,
}

pub struct Block {
    pub name: Name,
    pub scoped: bool,
    pub required: bool,
    pub body: Body,
}

pub enum Target {
    Name(Name),
    Attribute { namespace: Name, name: Name },
    Unpack(Vec<Target>),
}

pub struct Expr {
    pub line: u32,
    pub kind: ExprKind,
}

pub enum ExprKind {
    Constant(Value),
    Variable(Name),
    List(Vec<Expr>),
    Tuple(Vec<Expr>),
    Dict(Vec<(Expr, Expr)>),
    Attribute(Box<Expr>, Name),
    Item(Box<Expr>, Box<Expr>),
    Slice(Box<Expr>, Box<[Option<Expr>; 3]>),
    Call(Box<Expr>, Vec<Argument>),
    Filter(Box<Expr>, Box<Applied<Filter>>),
    Test(Box<Expr>, Box<Applied<Predicate>>),
    Not(Box<Expr>),
    Negate(Box<Expr>),
    And(Box<Expr>, Box<Expr>),
    Or(Box<Expr>, Box<Expr>),
    Binary(Operator, Box<Expr>, Box<Expr>),
    Compare(Box<Expr>, Vec<(Comparison, Expr)>),
    Choice { condition: Box<Expr>, then: Box<Expr>, otherwise: Option<Box<Expr>> },
}

/// A filter or a test with its arguments.
pub struct Applied<F> {
    pub name: Name,
    /// An unknown name is allowed under an `if`, and fails only when it is reached.
    pub function: Option<F>,
    pub args: Vec<Argument>,
}

pub enum Argument {
    Positional(Expr),
    Named(Name, Expr),
    Spread(Expr),
    SpreadNamed(Expr),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Remainder,
    Power,
    Concatenate,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    In,
    NotIn,
}
