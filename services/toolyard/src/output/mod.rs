//! Printing what others wrote.

mod records;

use std::{
    io::{self, Write},
    time::Duration,
};

use indicatif::{ProgressBar, ProgressFinish};

pub(crate) use self::records::{cell, items, print_list, print_one};

/// Prints a line. Unlike `println!` it does not panic on a closed pipe.
pub(crate) fn say(text: impl AsRef<str>) -> io::Result<()> {
    writeln!(io::stdout(), "{}", printable(text.as_ref()))
}

/// Prints rows with their columns lined up.
pub(crate) fn table(rows: &[Vec<String>]) -> io::Result<()> {
    const WIDEST_PADDING: usize = 100;
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    let widths: Vec<_> = (0..rows.first().map_or(0, Vec::len)).filter_map(width).collect();
    rows.iter().try_for_each(|row| {
        let cells = row
            .iter()
            .zip(&widths)
            .map(|(cell, &width)| format!("{cell:width$}  ", width = width.min(WIDEST_PADDING)));
        say(cells.collect::<String>().trim_end())
    })
}

/// Shows that `work` is going on, if standard error is a terminal.
pub(crate) async fn with_spinner<T>(work: impl Future<Output = T>) -> T {
    let spinner = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
    spinner.enable_steady_tick(Duration::from_millis(100));
    work.await
}

/// Escapes control characters, with which a document or a tool could take over a terminal.
pub(crate) fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\n' | '\t' => safe.push(character),
            '\r' => {}
            // This form is also valid inside a JSON string.
            control if control.is_control() => safe.push_str(&format!("\\u{:04x}", control as u32)),
            _ => safe.push(character),
        }
    }
    safe
}

#[cfg(test)]
mod tests {
    #[test]
    fn escape_sequences_become_visible_text() {
        assert_eq!(super::printable("a\u{1b}[2J\u{9b}é\r\n"), "a\\u001b[2J\\u009bé\n");
    }
}
