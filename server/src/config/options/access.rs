//! Users and their rights. `user` lines are not an option: they are in `Config::users`.

use std::path::PathBuf;

use crate::config::spec::options;
use crate::config::syntax::{Choice, Integer, Path};

const CHANNELS: Choice<bool> = Choice(&[("allchannels", true), ("resetchannels", false)]);

options! { access: Access, "Access control";
    /// A file of users, for the start, ACL LOAD and ACL SAVE. It excludes `user` lines.
    "aclfile" => file: Option<PathBuf> = "", Path, Protected;
    /// The channels that a new user or selector starts with.
    "acl-pubsub-default" => all_channels: bool = "resetchannels", CHANNELS, Live;
    /// How many entries ACL LOG keeps.
    "acllog-max-len" => max_log_entries: usize = "128", Integer(0, i64::MAX), Live;
}
