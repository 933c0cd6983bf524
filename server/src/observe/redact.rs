//! Keeping secrets out of what others read.

use evenkeel_engine::args::Args;

/// The arguments of a whole command, with a placeholder for each that may be a secret.
pub fn redacted<'a>(name: &'static str, args: Args<'a>) -> impl Iterator<Item = &'a [u8]> {
    let mask = move |(at, word)| if is_secret(name, args, at) { &b"(redacted)"[..] } else { word };
    args.iter().enumerate().map(mask)
}

/// It errs towards secrecy, since a mistyped command holds the same secret as a correct one.
fn is_secret(name: &str, args: Args<'_>, position: usize) -> bool {
    let before = |distance| position.checked_sub(distance).and_then(|at| args.get(at));
    let is_about_secret = |word: &[u8]| {
        let has = |part: &[u8]| word.windows(part.len()).any(|it| it.eq_ignore_ascii_case(part));
        has(b"auth") || has(b"pass")
    };
    let follows = |distance| before(distance).is_some_and(is_about_secret);
    match name {
        "AUTH" => position > 0,
        "HELLO" | "MIGRATE" => position > 1 && (follows(1) || follows(2)),
        "CONFIG|SET" => follows(1),
        "ACL|SETUSER" => position > 1,
        _ => false,
    }
}
