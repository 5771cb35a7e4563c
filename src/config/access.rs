//! Who may shorten without a key.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Private,
    /// Only someone at this machine.
    LocalTrial,
    Public,
}

impl Access {
    pub fn name(self) -> &'static str {
        match self {
            Self::Private => "private",
            Self::LocalTrial => "local_trial",
            Self::Public => "public",
        }
    }

    pub fn describe(self) -> &'static str {
        match self {
            Self::Private => "private: shortening needs a key",
            Self::LocalTrial => {
                "local trial: shortening needs no key from this machine; \
                 set `base_url` and `public` to serve others"
            }
            Self::Public => "public: anyone may shorten, within the limits",
        }
    }
}
