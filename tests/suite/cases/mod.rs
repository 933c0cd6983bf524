//! Files of commands with their right replies, each run on one shard and on several.

mod compat;
mod reported;

use evenkeel_tests::setting;

const SHARD_COUNTS: [usize; 2] = [1, 5];

/// Whether a case runs in the test `with_scripts` or in the other one, and passes `EVENKEEL_CASES`:
/// texts separated by commas, of which its title or a command must contain one.
fn is_selected(title: &str, lines: &[&str], with_scripts: bool) -> bool {
    let text = format!("{title}\n{}", lines.join("\n")).to_lowercase();
    let is_script = |line: &str| {
        ["eval", "script ", "function ", "fcall"].iter().any(|name| line.starts_with(name))
    };
    let filter = setting::<String>("EVENKEEL_CASES").unwrap_or_default().to_lowercase();
    text.lines().skip(1).any(is_script) == with_scripts
        && filter.split(',').any(|wanted| text.contains(wanted))
}

#[track_caller]
fn assert_all_pass(outcomes: Vec<Result<(), String>>) {
    let total = outcomes.len();
    assert!(total > 0 || setting::<String>("EVENKEEL_CASES").is_some(), "the file has no cases");
    let failures: Vec<_> = outcomes.into_iter().filter_map(Result::err).collect();
    assert!(failures.is_empty(), "{} of {total} failed:\n{}", failures.len(), failures.join("\n"));
    println!("{total} passed");
}
