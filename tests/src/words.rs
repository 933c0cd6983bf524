//! Commands written as lines of text.

/// A command's name and arguments.
pub type Command = Vec<Vec<u8>>;

/// Splits a line at spaces. Either kind of quote groups a word, and [`unescape`] applies to each.
pub fn split(line: &str) -> Command {
    let mut words = Vec::new();
    let mut rest = line.trim_start_matches(' ');
    while let Some(first) = rest.chars().next() {
        let (word, after) = match first {
            '"' | '\'' => rest[1..].split_once(first).expect("a closing quote"),
            _ => rest.split_once(' ').unwrap_or((rest, "")),
        };
        words.push(unescape(word));
        rest = after.trim_start_matches(' ');
    }
    words
}

/// Resolves `\xNN`, `\n`, `\r`, `\t`, `\a`, `\b` and `\\`.
pub fn unescape(text: &str) -> Vec<u8> {
    let mut pieces = text.as_bytes().iter().copied();
    let mut bytes = Vec::with_capacity(text.len());
    while let Some(byte) = pieces.next() {
        if byte != b'\\' {
            bytes.push(byte);
            continue;
        }
        bytes.push(match pieces.next().expect("a character after the backslash") {
            b'x' => {
                let digits: String = pieces.by_ref().take(2).map(char::from).collect();
                u8::from_str_radix(&digits, 16).expect("two hex digits after \\x")
            }
            b'n' => b'\n',
            b'r' => b'\r',
            b't' => b'\t',
            b'a' => 7,
            b'b' => 8,
            other => other,
        });
    }
    bytes
}

/// A command as `redis-cli` would take it, for failure messages.
pub fn show(command: &[impl AsRef<[u8]>]) -> String {
    let shown = command.iter().map(|word| {
        let text = word.as_ref().escape_ascii().to_string();
        if text.is_empty() || text.contains([' ', '\\']) { format!("\"{text}\"") } else { text }
    });
    shown.collect::<Vec<_>>().join(" ")
}
