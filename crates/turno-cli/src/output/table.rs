use std::fmt;

use console::{Alignment, Term, measure_text_width, pad_str, truncate_str};

use super::text::inert;

const GAP: &str = "  ";

/// The least of a shortened cell that is worth reading.
const NARROWEST: usize = 20;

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

    /// If standard output is a terminal that is too narrow, shortens the columns that are headed `elastic`, and if
    /// that is not enough, leaves out those headed `spare`, in that order.
    pub(crate) fn fit_terminal(&mut self, elastic: &[&str], spare: &[&str]) {
        if let Some((_, width)) = Term::stdout().size_checked() {
            self.fit(width.into(), elastic, spare);
        }
    }

    fn fit(&mut self, room: usize, elastic: &[&str], spare: &[&str]) {
        for heading in spare {
            if self.line_width(elastic, NARROWEST) > room
                && let Some(column) = self.column(heading)
            {
                self.rows
                    .iter_mut()
                    .filter(|row| column < row.len())
                    .for_each(|row| drop(row.remove(column)));
            }
        }
        let columns: Vec<_> = elastic.iter().filter_map(|heading| self.column(heading)).collect();
        let widest = columns.iter().map(|&column| self.width(column)).max().unwrap_or(0);
        let widths: Vec<_> = (NARROWEST..=widest).collect();
        let fitting = widths.partition_point(|&width| self.line_width(elastic, width) <= room);
        let width = NARROWEST + fitting.saturating_sub(1);
        for column in columns {
            for cell in self.rows.iter_mut().filter_map(|row| row.get_mut(column)) {
                *cell = truncate_str(cell, width, "…").into_owned();
            }
        }
    }

    /// How wide the table would be with its `elastic` columns cut to `most`.
    fn line_width(&self, elastic: &[&str], most: usize) -> usize {
        let widths = (0..self.rows[0].len()).map(|column| {
            let is_elastic = elastic.iter().any(|heading| self.column(heading) == Some(column));
            if is_elastic { self.width(column).min(most) } else { self.width(column) }
        });
        widths.reduce(|line, width| line + GAP.len() + width).unwrap_or(0)
    }

    fn column(&self, heading: &str) -> Option<usize> {
        self.rows[0].iter().position(|cell| cell.eq_ignore_ascii_case(heading))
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
            let line = cells.collect::<Vec<_>>().join(GAP);
            write!(f, "{}{}", if number == 0 { "" } else { "\n" }, line.trim_end())?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shortens_and_then_leaves_out_what_does_not_fit() {
        let fitted = |room| {
            let mut table = Table::new(["id", "queue", "error"]);
            table.push(["7".into(), "mail".into(), "the quick brown fox jumps over".into()]);
            table.fit(room, &["error"], &["queue", "error"]);
            table.to_string()
        };
        assert_eq!(fitted(41), "ID  QUEUE  ERROR\n7   mail   the quick brown fox jumps over");
        assert_eq!(fitted(33), "ID  QUEUE  ERROR\n7   mail   the quick brown fox j…");
        assert_eq!(fitted(30), "ID  ERROR\n7   the quick brown fox jumps…");
        assert_eq!(fitted(10), "ID\n7");
    }

    #[test]
    fn aligns_by_what_is_shown() {
        let mut table = Table::new(["queue", "ready"]).numbers_from(1);
        table.push(["郵便".into(), "7".into()]);
        table.push(["a\nb\tc".into(), "12".into()]);
        assert_eq!(table.to_string(), "QUEUE    READY\n郵便         7\na\\nb\\tc     12");
    }
}
