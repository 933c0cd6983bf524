//! The tables of `docs/configuration.md`.

use super::foreign::IGNORED;
use super::options::GROUPS;
use super::{Change, FIXED, Spec};

/// Every option, as Markdown.
pub fn manual() -> String {
    let mut text = String::new();
    for group in GROUPS {
        text += &format!("\n### {}\n\n", group.title);
        text += "| Option | Default | Accepts | CONFIG SET | Meaning |\n|---|---|---|---|---|\n";
        text.extend(group.specs.iter().map(row));
    }
    text += "\n### Directives with one accepted value\n\n| Directive | Value |\n|---|---|\n";
    let fixed = FIXED.iter().filter(|(name, _)| Spec::find(name).is_none());
    text.extend(fixed.map(|(name, value)| format!("| `{name}` | {} |\n", code(value))));
    let ignored = Vec::from_iter(IGNORED.split_whitespace().map(code));
    text + "\n### Directives that are ignored\n\n" + &ignored.join(", ") + "\n"
}

fn row(spec: &Spec) -> String {
    let names: Vec<_> = spec.names.iter().map(|name| code(name)).collect();
    let settable = !matches!(spec.change, Change::AtStart | Change::Protected);
    format!(
        "| {} | {} | {} | {} | {} |\n",
        names.join(", "),
        code(spec.default),
        (spec.accepts)().replace('*', "\\*"),
        if settable { "yes" } else { "no" },
        spec.doc()
    )
}

fn code(text: &str) -> String {
    if text.is_empty() { "`\"\"`".into() } else { format!("`{text}`") }
}
