//! Sets rows as lines of a given width, with nothing in them that could drive the terminal.

use std::time::Duration;

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::layout::{Row, Tone};

const CUT: &str = "..";

pub fn lines(rows: &[Row], width: usize) -> Vec<(Tone, String)> {
    let names: Vec<_> = rows.iter().map(|row| who(row, width / 3)).collect();
    let name_width = names.iter().map(|name| name.width()).max().unwrap_or(0);
    let count_width = rows.iter().map(|row| row.count.len()).max().unwrap_or(0);
    let line = |(row, name): (&Row, String)| {
        let mut text = "  ".repeat(row.depth);
        if row.who.is_some() {
            text += &format!("{name}{}  ", " ".repeat(name_width - name.width()));
            if count_width > 0 {
                text += &format!("{:count_width$}  ", row.count);
            }
        }
        let age = row.age.map(|age| format!("  {}", clock(age))).unwrap_or_default();
        let text = fit(&(text + &row.text), width.saturating_sub(age.len()));
        (row.tone, fit(&(text + &age), width))
    };
    rows.iter().zip(names).map(line).collect()
}

/// The count of the others is the last thing to be cut.
fn who(row: &Row, width: usize) -> String {
    let Some((first, more)) = &row.who else { return String::new() };
    let more = if *more > 0 { format!(" +{more}") } else { String::new() };
    fit(first, width.saturating_sub(more.len())) + &more
}

fn clock(age: Duration) -> String {
    match age.as_secs() {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h{:02}m", seconds / 3600, seconds / 60 % 60),
    }
}

/// Text from elsewhere, harmless and at most `width` cells wide.
pub fn fit(text: &str, width: usize) -> String {
    // Marks that reverse or hide text have no width either, and would let it grow without bound.
    let shown = |it: char| if it.width().is_some_and(|cells| cells > 0) { it } else { '?' };
    let mut text: String = text.chars().take(width.saturating_add(1)).map(shown).collect();
    if text.width() > width {
        while text.width() + CUT.len() > width && text.pop().is_some() {}
        text += &CUT[..CUT.len().min(width)];
    }
    text
}
