//! The tables of `docs/commands.md`.

use std::collections::BTreeMap;

use super::catalog::{self, Description};

/// Every command, as Markdown.
pub fn reference() -> String {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for command in catalog::all() {
        groups.entry(catalog::group_names(command.group).0).or_default().push(command);
    }
    let mut text = String::new();
    for (group, mut commands) in groups {
        commands.sort_by_key(|command| command.name);
        text += &format!("\n## {}{}\n\n", group[..1].to_uppercase(), group[1..].replace('-', " "));
        text += "| Command | What it does | ACL categories |\n|---|---|---|\n";
        text.extend(commands.into_iter().map(row));
    }
    text
}

fn row(command: &Description) -> String {
    let params = command.params.iter().map(|(name, shape)| match (shape.least, shape.exact) {
        (0, _) => format!(" [{name}]"),
        (_, true) => format!(" {name}"),
        (_, false) => format!(" {name}..."),
    });
    format!(
        "| `{}{}` | {} | {} |\n",
        command.name.replace('|', " "),
        params.collect::<String>(),
        command.doc.replace('|', "\\|"),
        catalog::categories(command).join(" ")
    )
}
