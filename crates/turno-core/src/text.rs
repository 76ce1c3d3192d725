/// Text of bounded size that every store can keep. Past the limit, the middle gives way to a mark.
#[derive(Debug)]
pub(crate) struct BoundedText {
    limit: usize,
    head: String,
    tail: String,
    cut_bytes: usize,
}

/// Room for the longest mark.
const MARK_BYTES: usize = 48;

impl BoundedText {
    pub(crate) fn new(limit: usize) -> Self {
        Self { limit, head: String::new(), tail: String::new(), cut_bytes: 0 }
    }

    pub(crate) fn of(text: &str, limit: usize) -> String {
        let mut bounded = Self::new(limit);
        bounded.push(text);
        bounded.render()
    }

    pub(crate) fn push(&mut self, text: &str) {
        // PostgreSQL cannot store NUL in text.
        let text = text.replace('\0', "\u{FFFD}");
        let room = if self.tail.is_empty() { self.limit / 2 - self.head.len() } else { 0 };
        let (head, tail) = text.split_at(text.floor_char_boundary(room));
        self.head.push_str(head);
        self.tail.push_str(tail);
        // Cutting only once there is much to cut keeps a push cheap.
        if self.tail.len() > 2 * self.limit {
            let excess = self.excess();
            self.tail = self.tail.split_off(excess);
            self.cut_bytes += excess;
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.head.is_empty()
    }

    pub(crate) fn render(&self) -> String {
        if self.cut_bytes == 0 && self.head.len() + self.tail.len() <= self.limit {
            return format!("{}{}", self.head, self.tail);
        }
        let excess = self.excess();
        format!(
            "{}\n[… {} bytes cut …]\n{}",
            self.head,
            self.cut_bytes + excess,
            &self.tail[excess..]
        )
    }

    fn excess(&self) -> usize {
        self.tail.ceil_char_boundary(self.tail.len().saturating_sub(self.limit / 2 - MARK_BYTES))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_within_the_limit_only_loses_its_nuls() {
        assert_eq!(BoundedText::of("a\0b", 200), "a\u{FFFD}b");
        assert_eq!(BoundedText::of(&"é".repeat(100), 200), "é".repeat(100));
    }

    #[test]
    fn longer_text_keeps_both_ends_and_says_how_much_is_missing() {
        let mut text = BoundedText::new(200);
        let lines: Vec<_> = (0..1000).map(|n| format!("línea {n}\n")).collect();
        lines.iter().for_each(|line| text.push(line));

        let rendered = text.render();
        assert!(rendered.len() <= 200);
        let (head, rest) = rendered.split_once("\n[… ").unwrap();
        let (cut, tail) = rest.split_once(" bytes cut …]\n").unwrap();
        let whole = lines.concat();
        assert!(head.len() > 90 && whole.starts_with(head));
        assert!(tail.len() > 40 && whole.ends_with(tail));
        assert_eq!(head.len() + cut.parse::<usize>().unwrap() + tail.len(), whole.len());
    }
}
