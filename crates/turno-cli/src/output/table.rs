use std::fmt;

use console::{Alignment, measure_text_width, pad_str};

use super::text::inert;

/// Rows of text in aligned columns.
pub(crate) struct Table {
    rows: Vec<Vec<String>>,
    first_number: usize,
}

impl Table {
    pub(crate) fn new<'a>(headings: impl IntoIterator<Item = &'a str>) -> Self {
        Self {
            rows: vec![headings.into_iter().map(str::to_uppercase).collect()],
            first_number: usize::MAX,
        }
    }

    /// Aligns this column, counted from 0, and those after it to the right.
    pub(crate) fn numbers_from(self, column: usize) -> Self {
        Self { first_number: column, ..self }
    }

    pub(crate) fn push(&mut self, cells: impl IntoIterator<Item = String>) {
        self.rows.push(cells.into_iter().map(|cell| inert(&cell)).collect());
    }

    fn width(&self, column: usize) -> usize {
        let cells = self.rows.iter().filter_map(|row| row.get(column));
        cells.map(|cell| measure_text_width(cell)).max().unwrap_or(0)
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let columns = self.rows.first().map_or(0, Vec::len);
        let widths: Vec<_> = (0..columns).map(|column| self.width(column)).collect();
        for (number, row) in self.rows.iter().enumerate() {
            let cells = row.iter().zip(&widths).enumerate().map(|(column, (cell, &width))| {
                let side =
                    if column < self.first_number { Alignment::Left } else { Alignment::Right };
                pad_str(cell, width, side, None)
            });
            let line = cells.collect::<Vec<_>>().join("  ");
            write!(f, "{}{}", if number == 0 { "" } else { "\n" }, line.trim_end())?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn aligns_by_what_is_shown() {
        let mut table = Table::new(["queue", "ready"]).numbers_from(1);
        table.push(["郵便".into(), "7".into()]);
        table.push(["a\nb\tc".into(), "12".into()]);
        assert_eq!(table.to_string(), "QUEUE    READY\n郵便         7\na\\nb\\tc     12");
    }
}
