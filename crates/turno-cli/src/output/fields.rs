/// Each value beside its name. Its further lines are indented, so that none can pass for a field.
pub(crate) fn fields<const N: usize>(fields: [(&str, Option<String>); N]) -> String {
    let mut lines = vec![];
    for (name, value) in fields {
        let names = std::iter::once(name).chain(std::iter::repeat(""));
        let value = value.unwrap_or_default();
        lines.extend(names.zip(value.lines()).map(|(name, line)| format!("{name:<9} {line}")));
    }
    lines.join("\n")
}
