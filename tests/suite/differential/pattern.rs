//! The notation of one rule.

use std::iter::Peekable;
use std::vec::IntoIter;

const PUNCTUATION: [char; 10] = ['[', ']', '(', ')', '{', '}', '|', ';', '#', '&'];

pub type Pattern = Vec<Piece>;

pub enum Piece {
    /// A literal, `$atom` or `@key`.
    Word(&'static str),
    /// `;`
    NextCommand,
    /// `(a | b)`, and `[a | b]`, which is left out half of the time.
    Choice { alternatives: Vec<Pattern>, optional: bool },
    /// `{a b}`
    Repeat { body: Pattern, count: Count },
}

pub enum Count {
    /// `{a}`: one to three times.
    Few,
    /// `#{a}`: the same, preceded by the number.
    Announced,
    /// `&{a}`: as often as the repetition before it.
    AsBefore,
    /// `{a}x130`
    Exactly(usize),
}

type Tokens = Peekable<IntoIter<&'static str>>;

pub fn parse(rule: &'static str) -> Pattern {
    let mut tokens = tokenize(rule);
    let pattern = sequence(&mut tokens);
    assert_eq!(tokens.next(), None, "unbalanced rule: {rule}");
    pattern
}

fn tokenize(rule: &'static str) -> Tokens {
    let mut tokens = Vec::new();
    for piece in rule.split_whitespace().flat_map(|word| word.split_inclusive(PUNCTUATION)) {
        let (word, mark) = piece.split_at(piece.find(PUNCTUATION).unwrap_or(piece.len()));
        tokens.extend([word, mark].into_iter().filter(|token| !token.is_empty()));
    }
    tokens.into_iter().peekable()
}

fn sequence(tokens: &mut Tokens) -> Pattern {
    let mut pattern = Vec::new();
    while let Some(token) = tokens.next_if(|token| !["]", ")", "}", "|"].contains(token)) {
        pattern.push(match token {
            ";" => Piece::NextCommand,
            "(" => choice(tokens, ")"),
            "[" => choice(tokens, "]"),
            "{" => repeat(tokens, Count::Few),
            "#" | "&" => {
                assert_eq!(tokens.next(), Some("{"));
                repeat(tokens, if token == "#" { Count::Announced } else { Count::AsBefore })
            }
            word => Piece::Word(word),
        });
    }
    pattern
}

fn choice(tokens: &mut Tokens, closing: &str) -> Piece {
    let mut alternatives = vec![sequence(tokens)];
    while tokens.next_if_eq(&"|").is_some() {
        alternatives.push(sequence(tokens));
    }
    assert_eq!(tokens.next(), Some(closing));
    Piece::Choice { alternatives, optional: closing == "]" }
}

fn repeat(tokens: &mut Tokens, count: Count) -> Piece {
    let body = sequence(tokens);
    assert_eq!(tokens.next(), Some("}"));
    let exact =
        tokens.next_if(|token| token.starts_with('x') && token[1..].parse::<usize>().is_ok());
    Piece::Repeat { body, count: exact.map_or(count, |n| Count::Exactly(n[1..].parse().unwrap())) }
}

/// The names, in lower case, of the commands that a pattern can produce.
pub fn command_names(pattern: &Pattern) -> Vec<String> {
    let mut names = Vec::new();
    collect_names(pattern, true, &mut names);
    names
}

/// Returns whether the word after `pattern` starts a command.
fn collect_names(pattern: &Pattern, mut at_start: bool, names: &mut Vec<String>) -> bool {
    for piece in pattern {
        at_start = match piece {
            Piece::Word("~" | "=" | "?") => at_start,
            Piece::Word(word) => {
                if at_start && !word.starts_with(['%', '$']) {
                    names.push(word.to_lowercase());
                }
                false
            }
            Piece::NextCommand => true,
            Piece::Choice { alternatives, .. } => {
                let ends = alternatives.iter().map(|one| collect_names(one, at_start, names));
                ends.filter(|at_start| *at_start).count() > 0
            }
            Piece::Repeat { body, .. } => collect_names(body, at_start, names),
        };
    }
    at_start
}
