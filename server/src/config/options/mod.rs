//! The options, one file a group.

pub mod access;
pub mod caching;
pub mod clients;
pub mod data;
pub mod memory;
pub mod monitoring;
pub mod network;
pub mod persistence;
pub mod process;
pub mod replication;
pub mod scripts;
pub mod tls;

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
            /// The words of each `user` line: a name, and rules.
            pub users: Vec<Vec<String>>,
        }

        pub(super) const GROUPS: &[Group] = &[$($group::GROUP),+];
    };
}

groups! {
    network: Network,
    tls: Tls,
    access: Access,
    clients: Clients,
    memory: Memory,
    caching: Caching,
    data: Data,
    scripts: Scripts,
    persistence: Persistence,
    monitoring: Monitoring,
    replication: Replication,
    process: Process,
}
