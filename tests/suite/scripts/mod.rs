//! Lua scripts and functions: beside Redis, across restarts, and at their limits.

mod busy;
mod like_redis;
mod limits;
mod state;
