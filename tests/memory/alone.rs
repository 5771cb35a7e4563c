//! A process for one test.

use std::process::Command;

const IS_ALONE: &str = "LINKLET_TEST_IS_ALONE";

/// Starts this suite again for the calling test only, and runs `test` there.
pub fn alone(test: impl FnOnce()) {
    if std::env::var_os(IS_ALONE).is_some() {
        return test();
    }
    // The harness names each test's thread after the test.
    let thread = std::thread::current();
    let mut suite = Command::new(std::env::current_exe().unwrap());
    suite.args([thread.name().unwrap(), "--exact", "--nocapture"]).env(IS_ALONE, "1");
    let output = suite.output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    print!("{report}{}", String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success() && report.contains(" 1 passed;"), "{}", output.status);
}
