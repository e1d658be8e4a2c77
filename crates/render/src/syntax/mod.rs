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
    match header.is_none() && !options.finds_a_tag_in(&source.text) {
        true => Ok(plain(&source.text, options)),
        false => parse_in_full(source, options, header, syntax),
    }
}

/// Much pillar is plain YAML, and long.
fn plain(text: &str, options: &Options) -> Template {
    let text = text.strip_suffix('\n').filter(|_| !options.keep_trailing_newline).unwrap_or(text);
    let kind = StmtKind::Text(options.with_line_ends(text));
    Template { body: vec![Stmt { line: 1, kind }], blocks: Vec::new() }
}

fn parse_in_full(
    source: &Source,
    options: &Options,
    header: Option<usize>,
    syntax: SyntaxConfig,
) -> Res<Template> {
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
        Self {
            ends: memchr::memchr_iter(b'\n', text.as_bytes()).map(|offset| offset as u32).collect(),
            header,
        }
    }

    fn of(&self, offset: u32) -> u32 {
        let index = self.ends.partition_point(|&end| end < offset);
        index as u32 + 1 + u32::from(self.header.is_some_and(|header| index >= header))
    }
}

#[cfg(test)]
mod tests {
    use config::{Config, Role};

    use super::*;

    /// Its text, if it is nothing else.
    fn text_of(template: Res<Template>) -> Option<String> {
        let text = |stmt: Stmt| match stmt.kind {
            StmtKind::Text(text) => Some(text),
            _ => None,
        };
        template.ok()?.body.into_iter().map(text).collect()
    }

    #[test]
    fn a_text_without_tags_is_read_as_the_parser_reads_it() {
        let headers = [
            "{}",
            r#"{"keep_trailing_newline": true, "newline_sequence": "\r\n"}"#,
            r#"{"trim_blocks": true, "lstrip_blocks": true, "variable_start_string": "<<"}"#,
            r##"{"line_statement_prefix": "%", "line_comment_prefix": "#"}"##,
        ];
        let texts = [
            "",
            "\n",
            "a",
            " a: {b}\n\n",
            "a\r\n  ",
            "a }} %}\n",
            "<< a }}",
            "{{ a }}",
            "a {# b #}",
            "% set a = 1\n",
            "a # b\n",
            "{% raw %}",
        ];
        let config = Config::defaults(Role::Minion);
        for (header, text) in headers.iter().flat_map(|header| texts.map(|text| (header, text))) {
            let (source, mut options) =
                (Source::new("", text), Options::configured(&config, false));
            assert_eq!(options.apply_header(&format!("#jinja2:{header}")), Some(0));
            let in_full = parse_in_full(&source, &options, None, syntax_config(&options).unwrap());
            assert_eq!(
                text_of(parse(&source, &options, None)),
                text_of(in_full),
                "{header} {text:?}"
            );
        }
    }
}
