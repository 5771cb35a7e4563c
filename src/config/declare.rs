//! What follows from a setting's declaration, `key: Live<Kind> = default`.
//!
//! - [`Live`], [`Fixed`] or [`PerKey`] says what a reload does with it.
//! - The [`Kind`] checks what was written, and gives the value that the program uses.
//! - The default is TOML, as the file would have it. Without one, the value is an `Option`.

use std::marker::PhantomData;
use std::path::Path;

use serde::de::DeserializeOwned;
use toml::de::ValueDeserializer;

/// A setting as it was written, once it has been checked.
pub trait Kind: DeserializeOwned {
    type Value;

    /// A relative path starts from `folder`.
    fn value(self, folder: &Path) -> Self::Value;
}

/// A reload applies it.
pub struct Live<K>(PhantomData<K>);

/// It keeps the value that the server started with, and a reload warns of a change.
pub struct Fixed<K>(PhantomData<K>);

/// A table, each key of which is live or fixed.
pub struct PerKey<K>(PhantomData<K>);

// Each `reload` returns the keys whose change has to wait for a restart.

impl<K> Live<K> {
    pub fn reload<V: Clone>(current: &mut V, read: &V, _key: &str) -> Vec<String> {
        current.clone_from(read);
        Vec::new()
    }
}

impl<K> Fixed<K> {
    pub fn reload<V: PartialEq>(current: &mut V, read: &V, key: &str) -> Vec<String> {
        if current == read { Vec::new() } else { vec![key.to_owned()] }
    }
}

impl<K: Keys> PerKey<K> {
    /// The top level's `key` is empty.
    pub fn reload(current: &mut K::Value, read: &K::Value, key: &str) -> Vec<String> {
        let mut waiting = K::reload_each(current, read);
        if !key.is_empty() {
            for inner in &mut waiting {
                *inner = format!("{key}.{inner}");
            }
        }
        waiting
    }
}

/// A table that [`settings`] declared.
pub trait Keys: Kind {
    fn reload_each(current: &mut Self::Value, read: &Self::Value) -> Vec<String>;
}

/// A flag or variable beats the file, and its paths start from the working directory.
pub fn given<K: Kind>(flag: Option<K>, in_file: Option<K>, folder: &Path) -> Option<K::Value> {
    match flag {
        Some(flag) => Some(flag.value(Path::new(""))),
        None => in_file.map(|written| written.value(folder)),
    }
}

pub fn default<K: Kind>(toml: &str) -> K::Value {
    match ValueDeserializer::parse(toml).and_then(K::deserialize) {
        Ok(written) => written.value(Path::new("")),
        Err(error) => panic!("the declared default {toml} is wrong: {error}"),
    }
}

/// Declares one table as two structs with the same fields: the values that the program uses, and
/// what was written. A key's attributes go to the second, where they make its flag and help.
macro_rules! settings {
    (
        $(#[$values_attribute:meta])*
        pub struct $values:ident;

        $(#[$written_attribute:meta])*
        pub struct $written:ident {
            $(
                $(#[$attribute:meta])*
                $key:ident: $reload:ident<$kind:ty> $(= $default:tt)?,
            )*
        }
    ) => {
        $(#[$values_attribute])*
        #[derive(Clone)]
        pub struct $values {
            $(pub $key: settings!(@type $kind $(, $default)?),)*
        }

        #[derive(Clone, Default, serde::Deserialize)]
        #[serde(deny_unknown_fields)]
        $(#[$written_attribute])*
        pub struct $written {
            $($(#[$attribute])* pub $key: Option<$kind>,)*
        }

        impl $written {
            pub const KEYS: &[&str] = &[$(stringify!($key)),*];

            /// These values, then those of the file in `folder`, then the defaults.
            pub fn over(self, file: Self, folder: &std::path::Path) -> $values {
                use $crate::config::declare;
                $values {
                    $($key: declare::given(self.$key, file.$key, folder)
                        $(.unwrap_or_else(|| declare::default::<$kind>(stringify!($default))))?,)*
                }
            }

            /// A key's declared default, in TOML.
            pub fn default_of(key: &str) -> Option<&'static str> {
                match key {
                    $($(stringify!($key) => Some(stringify!($default)),)?)*
                    _ => None,
                }
            }
        }

        impl $crate::config::declare::Kind for $written {
            type Value = $values;

            fn value(self, folder: &std::path::Path) -> $values {
                Self::default().over(self, folder)
            }
        }

        impl $crate::config::declare::Keys for $written {
            fn reload_each(current: &mut $values, read: &$values) -> Vec<String> {
                [$($reload::<$kind>::reload(&mut current.$key, &read.$key, stringify!($key)),)*]
                    .concat()
            }
        }
    };
    (@type $kind:ty) => { Option<<$kind as $crate::config::declare::Kind>::Value> };
    (@type $kind:ty, $default:tt) => { <$kind as $crate::config::declare::Kind>::Value };
}

pub(super) use settings;
