//! The options, one file a group.

pub mod clients;
pub mod data;
pub mod memory;
pub mod network;
pub mod persistence;
pub mod process;
pub mod scripts;

use std::path::PathBuf;

use super::Group;

macro_rules! groups {
    ($($group:ident: $struct:ident,)+) => {
        /// The value of every option.
        #[derive(Clone, Default)]
        #[allow(missing_docs)]
        pub struct Config {
            $(pub $group: $group::$struct,)+
            /// The configuration file that the server was started on.
            pub file: Option<PathBuf>,
        }

        pub(super) const GROUPS: &[Group] = &[$($group::GROUP),+];
    };
}

groups! {
    network: Network,
    clients: Clients,
    memory: Memory,
    data: Data,
    scripts: Scripts,
    persistence: Persistence,
    process: Process,
}
