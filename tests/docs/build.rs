//! Makes a documented module of each page, so that no new page can be forgotten.

use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

/// `turno-transactions` tests this one, because it has the database drivers.
const TESTED_ELSEWHERE: &str = "transactions.md";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let root = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("../..");
    println!("cargo::rerun-if-changed={}", root.join("docs").display());

    let mut pages = vec![root.join("README.md")];
    for entry in fs::read_dir(root.join("docs"))? {
        pages.push(entry?.path());
    }
    pages.retain(|page| {
        page.extension() == Some("md".as_ref()) && !page.ends_with(TESTED_ELSEWHERE)
    });

    let mut modules = String::new();
    for page in pages {
        let name =
            page.file_stem().unwrap_or_default().to_string_lossy().to_lowercase().replace('-', "_");
        writeln!(modules, "#[doc = include_str!({page:?})] mod {name} {{}}")?;
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("pages.rs"), modules)?)
}
