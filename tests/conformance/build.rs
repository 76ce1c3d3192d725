//! Lists every `pub async fn` in `src/rules`, so that no rule can be written and never run.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=src/rules");
    let mut arms = String::new();
    for topic in declared("src/rules/mod.rs", "pub mod ", ';')? {
        let rules = declared(&format!("src/rules/{topic}.rs"), "pub async fn ", '(')?.join(" ");
        arms +=
            &format!("({topic} $setup:tt) => {{ $crate::tests!($setup {topic}: {rules}); }};\n");
    }
    let code = format!("#[doc(hidden)]\n#[macro_export]\nmacro_rules! topic {{\n{arms}}}\n");
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("topic.rs"), code)?)
}

/// The names between `keywords` at the start of a line and `end`.
fn declared(file: &str, keywords: &str, end: char) -> std::io::Result<Vec<String>> {
    let name = |line: &str| Some(line.strip_prefix(keywords)?.split_once(end)?.0.to_owned());
    Ok(fs::read_to_string(file)?.lines().filter_map(name).collect())
}
