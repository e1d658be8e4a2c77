//! From source text to a tree of our own: pre-pass, minijinja's parser, lowering.
//!
//! minijinja's types appear in this module alone, because its parser's interface is unstable.

mod lower;
mod lower_expr;
mod options;
mod prepass;
mod tokens;
mod tree;

use minijinja::machinery;
use minijinja::syntax::SyntaxConfig;
pub use options::Options;
pub use tree::*;

use crate::fault::{Fault, Res};
use crate::limits;
use crate::source::Source;

/// `header` is the index of a line that holds options and is no part of the template.
pub fn parse(source: &Source, options: &Options, header: Option<usize>) -> Res<Template> {
    let syntax = syntax_config(options).map_err(|error| {
        Fault::syntax(format!("the Jinja delimiters cannot be told apart: {error}"))
    })?;
    let kept = source.text.split_inclusive('\n').enumerate();
    let text: String = kept.filter(|(index, _)| Some(*index) != header).map(|it| it.1).collect();
    let rewritten = prepass::rewrite(text, &syntax);
    let lines = Lines::new(&rewritten.text, header);
    if let Some(offset) = rewritten.too_long_at {
        let fault = Fault::syntax("too long a chain of operators, filters or 'elif's");
        return Err(fault.at(source, lines.of(offset)));
    }
    limits::with_stack_for_chain(rewritten.longest_chain, || {
        let parsed = machinery::parse(&rewritten.text, "", syntax).map_err(|error| {
            let line = lines.of(error.range().map_or(0, |range| range.start as u32));
            let detail = error.detail().map_or_else(|| error.kind().to_string(), str::to_owned);
            explain(&detail, &rewritten, &lines).at(source, line)
        })?;
        lower::template(&parsed, source, options, &lines, &rewritten.notes)
    })
}

fn syntax_config(options: &Options) -> Result<SyntaxConfig, minijinja::Error> {
    let mut builder = SyntaxConfig::builder();
    builder
        .block_delimiters(options.block_start.clone(), options.block_end.clone())
        .variable_delimiters(options.variable_start.clone(), options.variable_end.clone())
        .comment_delimiters(options.comment_start.clone(), options.comment_end.clone())
        .line_statement_prefix(options.line_statement_prefix.clone())
        .line_comment_prefix(options.line_comment_prefix.clone())
        .trim_blocks(options.trim_blocks)
        .lstrip_blocks(options.lstrip_blocks)
        .keep_trailing_newline(options.keep_trailing_newline)
        .build()
}

/// The parser's complaint, with a near tag name or the tag that was left open.
fn explain(detail: &str, rewritten: &prepass::Rewritten, lines: &Lines) -> Fault {
    let fault = Fault::syntax(detail);
    let unknown = detail.strip_prefix("unknown statement ");
    let ends_early =
        detail.contains("end of input") || unknown.is_some_and(|it| it.starts_with("end"));
    match (&rewritten.unclosed, unknown) {
        (Some((tag, offset)), _) if ends_early => {
            fault.with_hint(format!("the '{tag}' on line {} is still open", lines.of(*offset)))
        }
        (_, Some(tag)) => fault.suggesting(tag, prepass::TAGS),
        _ => fault,
    }
}

/// Turns offsets into the user's line numbers. minijinja's own stop at 65,535.
struct Lines {
    ends: Vec<u32>,
    header: Option<usize>,
}

impl Lines {
    fn new(text: &str, header: Option<usize>) -> Self {
        Self { ends: text.match_indices('\n').map(|(offset, _)| offset as u32).collect(), header }
    }

    fn of(&self, offset: u32) -> u32 {
        let index = self.ends.partition_point(|&end| end < offset);
        index as u32 + 1 + u32::from(self.header.is_some_and(|header| index >= header))
    }
}
