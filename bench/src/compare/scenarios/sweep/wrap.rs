//! A template's commands, sent inside a transaction or a script instead.

use anyhow::Result;

use crate::client::Client;

/// Each command without its expected reply, and that reply with its arrow.
fn commands(template: &str) -> impl Iterator<Item = (&str, &str)> {
    template.split(" ; ").map(|text| text.split_at(text.find(" => ").unwrap_or(text.len())))
}

pub fn in_transaction(template: &str) -> String {
    let queued: String = commands(template).map(|(command, _)| format!("{command} ; ")).collect();
    format!("MULTI => ok ; {queued}EXEC => array")
}

/// Loads a script for each command, which passes its keys and arguments on.
pub fn in_scripts(template: &str, client: &mut Client) -> Result<String> {
    let call = |(command, reply): (&str, &str)| {
        let (source, keys, arguments) = script(command);
        let digest = client.text(&["SCRIPT", "LOAD", &source])?;
        Ok(format!(
            "EVALSHA {digest} {} {}{reply}",
            keys.len(),
            [keys, arguments].concat().join(" ")
        ))
    };
    Ok(commands(template).map(call).collect::<Result<Vec<_>>>()?.join(" ; "))
}

fn script(command: &str) -> (String, Vec<&str>, Vec<&str>) {
    let (mut keys, mut arguments) = (Vec::new(), Vec::new());
    let refer = |word| match word {
        _ if str::contains(word, ":{") => {
            keys.push(word);
            format!("KEYS[{}]", keys.len())
        }
        _ if word.contains('{') => {
            arguments.push(word);
            format!("ARGV[{}]", arguments.len())
        }
        literal => format!("'{literal}'"),
    };
    let words: Vec<_> = command.split_whitespace().map(refer).collect();
    (format!("return redis.call({})", words.join(", ")), keys, arguments)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_keep_their_words() {
        assert_eq!(in_transaction("A b => ok ; C"), "MULTI => ok ; A b ; C ; EXEC => array");
        let source = "return redis.call('ZADD', KEYS[1], ARGV[1], 'm')".to_owned();
        assert_eq!(
            script("ZADD c:{key} 1{random:5} m"),
            (source, vec!["c:{key}"], vec!["1{random:5}"])
        );
    }
}
