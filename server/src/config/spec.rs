//! What is known of an option, and the macro that declares one.

use super::Config;
use super::options::GROUPS;
use crate::server::Server;

/// Whether and how CONFIG SET changes an option.
#[derive(Clone, Copy)]
pub enum Change {
    /// It is read once, at the start.
    AtStart,
    /// It names a file, and no client may redirect the server's files.
    Protected,
    /// Its users read it from the current [`Config`].
    Live,
    /// It reaches the engine through [`Config::engine_settings`] or [`Config::configure_pubsub`].
    Engine,
    /// This function puts the new options into effect, or says why it cannot. It holds the token,
    /// so it must neither block nor use the server's `Db`.
    Applied(fn(&Server, &Config) -> Result<(), String>),
}

/// An option.
pub struct Spec {
    /// Its name, then its aliases.
    pub names: &'static [&'static str],
    /// The lines of its description.
    pub doc_lines: &'static [&'static str],
    /// Its default, as a user would write it.
    pub default: &'static str,
    /// What CONFIG SET may do.
    pub change: Change,
    /// Whether its value is several words.
    pub takes_words: fn() -> bool,
    /// Describes the values that it accepts.
    pub accepts: fn() -> String,
    /// Sets it from text. The flag says that the same source has set it before.
    pub set: fn(&mut Config, &str, bool) -> Result<(), String>,
    /// Its value, as text that `set` accepts.
    pub show: fn(&Config) -> String,
}

/// Options that share a heading in the manual and in `--help`.
pub struct Group {
    /// The heading.
    pub title: &'static str,
    /// The options.
    pub specs: &'static [Spec],
}

impl Spec {
    /// Every option.
    pub fn all() -> impl Iterator<Item = &'static Spec> {
        GROUPS.iter().flat_map(|group| group.specs)
    }

    /// The option with this name or alias, in any letter case.
    pub fn find(name: &str) -> Option<&'static Spec> {
        Self::all().find(|spec| spec.names.iter().any(|known| known.eq_ignore_ascii_case(name)))
    }

    /// Its main name.
    pub fn name(&self) -> &'static str {
        self.names[0]
    }

    /// Runs its [`Change::Applied`] function, if it has one.
    pub fn apply(&self, server: &Server, config: &Config) -> Result<(), String> {
        if let Change::Applied(apply) = self.change { apply(server, config) } else { Ok(()) }
    }

    /// Its description, on one line.
    pub fn doc(&self) -> String {
        self.doc_lines.concat().trim().to_owned()
    }
}

/// Declares a group of options: a struct with a field for each, and its `GROUP`.
///
/// ```text
/// options! { field_in_config: Struct, "Heading";
///     /// Description.
///     "name" | "alias" => field: Type = "default", Syntax, Change;
/// }
/// ```
macro_rules! options {
    ($group:ident: $struct:ident, $title:literal; $(
        $(#[doc = $doc:literal])+
        $($name:literal)|+ => $field:ident: $type:ty = $default:literal, $syntax:expr, $change:expr;
    )+) => {
        #[doc = concat!("Options: ", $title, ".")]
        #[derive(Clone)]
        pub struct $struct {
            $($(#[doc = $doc])+ pub $field: $type,)+
        }

        impl Default for $struct {
            fn default() -> Self {
                use $crate::config::syntax::Syntax;
                Self { $($field: Syntax::<$type>::parse(&$syntax, $default).expect("a valid default"),)+ }
            }
        }

        pub(super) const GROUP: $crate::config::Group = {
            use $crate::config::{Change::*, Spec, syntax::Syntax};
            $crate::config::Group { title: $title, specs: &[$(Spec {
                names: &[$($name),+],
                doc_lines: &[$($doc),+],
                default: $default,
                change: $change,
                takes_words: || Syntax::<$type>::takes_words(&$syntax),
                accepts: || Syntax::<$type>::accepts(&$syntax),
                set: |config, text, again| $syntax.update(&mut config.$group.$field, text, again),
                show: |config| $syntax.show(&config.$group.$field),
            }),+] }
        };
    };
}

pub(super) use options;
