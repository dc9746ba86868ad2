//! Jupyter notebooks: the cells' text and code, without their output.

use serde::Deserialize;

use super::{Parsed, Result, Unreadable, markdown, text};

#[derive(Deserialize)]
struct Notebook {
    cells: Vec<Cell>,
}

#[derive(Deserialize)]
struct Cell {
    cell_type: String,
    source: Source,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a cell's source must be text or a list of lines")]
enum Source {
    Whole(String),
    Lines(Vec<String>),
}

pub(super) fn parse(json: &str) -> Result<Parsed> {
    let notebook: Notebook = serde_json::from_str(json).map_err(|error| {
        Unreadable::corrupt(format!("it is not a notebook of version 4 ({error})"))
    })?;
    let cells: Vec<_> = notebook.cells.into_iter().filter_map(Cell::into_markdown).collect();
    markdown::parse(text::normalize(cells.join("\n\n")), 0)
}

impl Cell {
    fn into_markdown(self) -> Option<String> {
        let source = match self.source {
            Source::Whole(text) => text,
            Source::Lines(lines) => lines.concat(),
        };
        let source = Some(source.trim_end()).filter(|source| !source.is_empty())?;
        if self.cell_type == "markdown" {
            return Some(source.to_owned());
        }
        let longest = source.split(|c| c != '`').map(str::len).max().unwrap_or_default();
        let fence = "`".repeat(longest.max(2) + 1);
        Some(format!("{fence}\n{source}\n{fence}"))
    }
}
