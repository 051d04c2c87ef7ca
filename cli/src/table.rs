//! Formats rows as aligned columns for a terminal.

use outrigger_formats::printable;

/// Control characters are escaped, so a cell never spans lines.
pub fn table<const N: usize>(heading: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let rows = [heading.map(String::from)].into_iter().chain(rows);
    let rows = Vec::from_iter(rows.map(|row| row.map(|cell| printable(&cell))));
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0).min(100)
    });
    let line = |row: &[String; N]| {
        let cells: String = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
        cells.trim_end().to_owned()
    };
    Vec::from_iter(rows.iter().map(line)).join("\n")
}
