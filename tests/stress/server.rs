//! The program in `LINKLET`, as a public instance.

use crate::client::Client;
use crate::support::PUBLIC;
use crate::support::program::{Folder, Server};

impl Folder {
    pub fn public(settings: &str) -> Self {
        let program = std::env::var("LINKLET").expect("LINKLET names the program");
        Self::new(
            &program,
            &format!("listen = '127.0.0.1:0'\ndata_dir = 'data'\n{PUBLIC}{settings}"),
        )
    }

    /// A new key, from the running server.
    pub fn key(&self, name_and_flags: &[&str]) -> String {
        self.ok(&[&["key", "create"], name_and_flags].concat()).trim().to_owned()
    }

    pub fn admin_key(&self) -> String {
        self.key(&["root", "--admin"])
    }
}

impl Server {
    pub fn visitor(&self) -> Client {
        Client::new(self.address)
    }

    pub fn holder_of(&self, key: &str) -> Client {
        self.visitor().with("X-API-Key", key)
    }
}
