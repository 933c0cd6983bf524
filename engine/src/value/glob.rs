//! Redis's glob patterns: `*`, `?`, `[a-z]`, `[^a]` and backslash escapes.

/// Whether `text` matches `pattern`, in time bounded by the product of their lengths.
pub fn matches(mut pattern: &[u8], mut text: &[u8]) -> bool {
    // Only the latest star is ever retried: it can absorb whatever an earlier one could.
    let mut retry = None;
    loop {
        if let [b'*', rest @ ..] = pattern {
            if rest.is_empty() {
                return true;
            }
            pattern = rest;
            retry = Some((pattern, text));
            continue;
        }
        let Some((&byte, after)) = text.split_first() else { return pattern.is_empty() };
        if let Some(rest) = match_one(pattern, byte) {
            (pattern, text) = (rest, after);
        } else if let Some((after_star, [_, later @ ..])) = retry {
            // A plain byte after the star rules out most places at once.
            let fits = |byte: &u8| *byte == after_star[0] || !is_literal(&after_star[..1]);
            let Some(skipped) = later.iter().position(fits) else { return false };
            (pattern, text) = (after_star, &later[skipped..]);
            retry = Some((pattern, text));
        } else {
            return false;
        }
    }
}

/// Whether `pattern` matches only itself.
pub fn is_literal(pattern: &[u8]) -> bool {
    !pattern.iter().any(|byte| matches!(byte, b'*' | b'?' | b'[' | b'\\'))
}

/// The rest of the pattern, if its first element matches `byte`.
fn match_one(pattern: &[u8], byte: u8) -> Option<&[u8]> {
    match pattern {
        [] => None,
        [b'?', rest @ ..] => Some(rest),
        [b'[', b'^', class @ ..] => match_class(class, byte, false),
        [b'[', class @ ..] => match_class(class, byte, true),
        [b'\\', literal, rest @ ..] | [literal, rest @ ..] => (*literal == byte).then_some(rest),
    }
}

fn match_class(mut class: &[u8], byte: u8, wanted: bool) -> Option<&[u8]> {
    let mut found = false;
    loop {
        let (low, high, rest) = match class {
            [b'\\', literal, rest @ ..] => (literal, literal, rest),
            [b']', rest @ ..] | rest @ [] => return (found == wanted).then_some(rest),
            [first, b'-', last, rest @ ..] => (first.min(last), first.max(last), rest),
            [literal, rest @ ..] => (literal, literal, rest),
        };
        found |= (low..=high).contains(&&byte);
        class = rest;
    }
}

#[cfg(test)]
mod tests {
    use super::matches;

    #[test]
    fn each_element_matches_what_it_should() {
        for (pattern, yes, no) in [
            ("h?llo", "hello", "hllo"),
            ("h*llo", "hllllo", "hllol"),
            ("h[ae]y", "hay", "hoy"),
            ("h[^e]y", "hay", "hey"),
            ("[z-a]", "m", "M"),
            ("a\\*", "a*", "ab"),
            ("[ab", "b", "["),
            ("a**", "a", ""),
            ("*ab", "aacab", "aacba"),
            ("*[bc]", "aac", "ab["),
            ("*\\?", "ab?", "ab\\"),
        ] {
            assert!(matches(pattern.as_bytes(), yes.as_bytes()), "{pattern}");
            assert!(!matches(pattern.as_bytes(), no.as_bytes()), "{pattern}");
        }
    }

    #[test]
    fn many_stars_do_not_explode() {
        assert!(!matches(("a*".repeat(200) + "b").as_bytes(), &[b'a'; 2000]));
    }
}
