//! Every family by every route, on shapes that are drawn from the seed and so were never tuned for.

mod embedded;
mod plan;
mod trial;
mod wrap;

use anyhow::Result;

use crate::compare::session::Session;

pub fn sweep(session: &Session) -> Result<()> {
    let every = if session.options.quick { 5 } else { 1 };
    plan::draw(session).iter().step_by(every).try_for_each(|trial| trial.measure(session))
}
