//! The subcommands of CLIENT for client-side caching.

use std::sync::Arc;

use evenkeel_engine::exec::Session;
use evenkeel_engine::reply::Reply;
use evenkeel_engine::{Error, Result};

use super::{ANY, Call, ONE, builtins, shown};
use crate::observe::tracking::{Mode, Wishes};

/// Every write is compared with every prefix.
const MAX_PREFIXES: usize = 1024;
const THEN_SWITCH: &str =
    "before disabling tracking for this client, and then re-enabling it with a different mode.";

builtins! { Connection;
    /// Turns invalidation messages ON or OFF, with REDIRECT, BCAST, PREFIX, OPTIN, OPTOUT and NOLOOP.
    "CLIENT|TRACKING"(switch: ONE, options: ANY) => Exclusive(tracking), [NoScript];
    /// Says whether the next command's keys are cached: YES under OPTIN, NO under OPTOUT.
    "CLIENT|CACHING"(choice: ONE) => Exclusive(caching), [NoScript];
    /// Gives the id that invalidations are redirected to: 0 for none, -1 without tracking.
    "CLIENT|GETREDIR"() => Local(|call, out| { redirect(call, out); Ok(()) }), [NoScript];
    /// Describes the connection's tracking.
    "CLIENT|TRACKINGINFO"() => Local(describe), [NoScript];
}

/// The options of CLIENT TRACKING, before they are checked against each other.
#[derive(Default)]
struct Options<'a> {
    wishes: Wishes,
    prefixes: Vec<&'a [u8]>,
    broadcasts: bool,
    opts_in: bool,
    opts_out: bool,
}

fn parse<'a>(call: &mut Call<'a>) -> Result<Options<'a>> {
    let mut options = Options::default();
    while let Some(word) = call.args.pop() {
        match &word.to_ascii_lowercase()[..] {
            b"bcast" => options.broadcasts = true,
            b"optin" => options.opts_in = true,
            b"optout" => options.opts_out = true,
            b"noloop" => options.wishes.skips_own = true,
            b"prefix" => options.prefixes.push(call.args.pop().ok_or(Error::Syntax)?),
            b"redirect" if options.wishes.redirect.is_some() => {
                return Err(Error::invalid("A client can only redirect to a single other client"));
            }
            b"redirect" => {
                let id = call.int()? as u64;
                let target = call.server.clients.lock().get(&id).map(Arc::downgrade);
                let absent = || Error::invalid("The client ID you want redirect to does not exist");
                options.wishes.redirect = Some((id, target.ok_or_else(absent)?));
            }
            _ => return Err(Error::Syntax),
        }
    }
    Ok(options)
}

fn combine(options: Options<'_>, current: Option<&Wishes>) -> Result<Wishes> {
    let Options { mut wishes, prefixes, broadcasts, opts_in, opts_out } = options;
    let was = |mode| current.is_some_and(|current| current.mode == mode);
    let refuse = |text: &str| Err(Error::invalid(text.to_owned()));
    wishes.mode = match (broadcasts, opts_in, opts_out) {
        (false, ..) if !prefixes.is_empty() => {
            return refuse("PREFIX option requires BCAST mode to be enabled");
        }
        _ if current.is_some() && was(Mode::Broadcast) != broadcasts => {
            return refuse(&format!("You can't switch BCAST mode on/off {THEN_SWITCH}"));
        }
        (true, false, false) => Mode::Broadcast,
        (true, ..) => return refuse("OPTIN and OPTOUT are not compatible with BCAST"),
        (_, true, true) => return refuse("You can't use both OPTIN and OPTOUT"),
        _ if (opts_in && was(Mode::OptOut)) || (opts_out && was(Mode::OptIn)) => {
            return refuse(&format!("You can't switch OPTIN/OPTOUT mode {THEN_SWITCH}"));
        }
        (_, true, _) => Mode::OptIn,
        (_, _, true) => Mode::OptOut,
        _ => Mode::Reads,
    };
    wishes.prefixes = current.map(|current| current.prefixes.clone()).unwrap_or_default();
    if wishes.prefixes.len() + prefixes.len() > MAX_PREFIXES {
        return refuse(&format!("A client can have at most {MAX_PREFIXES} prefixes"));
    }
    for (position, prefix) in prefixes.iter().enumerate() {
        let existing = wishes.prefixes.iter().map(|it| ("an existing", &**it));
        let provided = prefixes[position + 1..].iter().map(|it| ("another provided", *it));
        let overlaps =
            |(_, other): &(_, &[u8])| other.starts_with(prefix) || prefix.starts_with(other);
        if let Some((kind, other)) = existing.chain(provided).find(overlaps) {
            let (prefix, other) = (shown(prefix), shown(other));
            return refuse(&format!(
                "Prefix '{prefix}' overlaps with {kind} prefix '{other}'. Prefixes for a single \
                 client must not overlap."
            ));
        }
    }
    wishes.prefixes.extend((broadcasts && prefixes.is_empty()).then(Box::default));
    wishes.prefixes.extend(prefixes.into_iter().map(Box::from));
    Ok(wishes)
}

fn tracking(call: &mut Call, session: &mut Session, out: &mut Reply) -> Result<()> {
    let is_on = call.args.choose(&[("ON", true), ("OFF", false)]).ok_or(Error::Syntax)?;
    let options = parse(call)?;
    if is_on {
        let wishes = combine(options, call.client.tracking.as_ref().map(|it| it.wishes()))?;
        // Earlier writes are no news to it.
        session.shards();
        call.client.track(call.server, wishes);
    } else {
        call.client.tracking = None;
    }
    confirm(call, session, out)
}

fn caching(call: &mut Call, session: &mut Session, out: &mut Reply) -> Result<()> {
    let Some(tracking) = &mut call.client.tracking else {
        return Err(Error::invalid(
            "CLIENT CACHING can be called only when the client is in tracking mode with OPTIN or \
             OPTOUT mode enabled",
        ));
    };
    let choices = [("YES", ("YES", "OPTIN", Mode::OptIn)), ("NO", ("NO", "OPTOUT", Mode::OptOut))];
    let (choice, name, mode) = call.args.choose(&choices).ok_or(Error::Syntax)?;
    if tracking.wishes().mode != mode {
        let text = format!(
            "CLIENT CACHING {choice} is only valid when tracking is enabled in {name} mode."
        );
        return Err(Error::invalid(text));
    }
    tracking.has_chosen = true;
    confirm(call, session, out)
}

/// A change holds for the rest of a transaction too.
fn confirm(call: &mut Call, session: &mut Session, out: &mut Reply) -> Result<()> {
    *session.origin_mut() = call.server.observer.settle_origin(call.client);
    out.ok();
    Ok(())
}

fn redirect(call: &Call, out: &mut Reply) {
    out.int(call.client.tracking.as_ref().map_or(-1, |it| it.redirect_id().cast_signed()));
}

fn describe(call: &mut Call, out: &mut Reply) -> Result<()> {
    let (mut flags, mut prefixes) = (vec!["off"], Vec::new());
    if let Some(tracking) = &call.client.tracking {
        let (wishes, has_chosen) = (tracking.wishes(), tracking.has_chosen);
        let all = [
            (true, "on"),
            (wishes.mode == Mode::Broadcast, "bcast"),
            (wishes.mode == Mode::OptIn, "optin"),
            (wishes.mode == Mode::OptIn && has_chosen, "caching-yes"),
            (wishes.mode == Mode::OptOut, "optout"),
            (wishes.mode == Mode::OptOut && has_chosen, "caching-no"),
            (wishes.skips_own, "noloop"),
            (tracking.is_broken(), "broken_redirect"),
        ];
        flags = all.into_iter().filter_map(|(holds, flag)| holds.then_some(flag)).collect();
        prefixes = wishes.prefixes.iter().map(|prefix| &**prefix).collect();
    }
    out.map(3);
    out.bulk("flags");
    out.set(flags.len());
    flags.into_iter().for_each(|flag| out.bulk(flag));
    out.bulk("redirect");
    redirect(call, out);
    out.bulk("prefixes");
    out.value(prefixes);
    Ok(())
}
