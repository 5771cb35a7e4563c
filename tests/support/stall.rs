//! A disk and a pipe that stop taking what a server writes.

use std::fs;
use std::io::{PipeWriter, Write};
use std::path::PathBuf;
use std::process::Command;

use rustix::fs::{OFlags, fcntl_setfl};

const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support/stalling_disk.rs");

pub struct StallingDisk(tempfile::TempDir);

impl StallingDisk {
    pub fn new() -> Self {
        let disk = Self(tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap());
        let mut rustc = Command::new("rustc");
        rustc.args(["--edition=2024", "--crate-type=cdylib", "-Cpanic=abort", "-O", SOURCE, "-o"]);
        assert!(rustc.arg(disk.0.path().join("stall.so")).status().unwrap().success());
        disk
    }

    /// For the server's environment.
    pub fn variables(&self) -> [(&'static str, PathBuf); 2] {
        [("LD_PRELOAD", self.0.path().join("stall.so")), ("STALL_WHILE", self.switch())]
    }

    pub fn stall(&self) {
        fs::write(self.switch(), "").unwrap();
    }

    pub fn resume(&self) {
        fs::remove_file(self.switch()).unwrap();
    }

    fn switch(&self) -> PathBuf {
        self.0.path().join("stalled")
    }
}

/// With empty lines, until a write of one more byte would block.
pub fn fill(mut pipe: &PipeWriter) {
    fcntl_setfl(pipe, OFlags::NONBLOCK).unwrap();
    while pipe.write(b"\n").is_ok() {}
    fcntl_setfl(pipe, OFlags::empty()).unwrap();
}
