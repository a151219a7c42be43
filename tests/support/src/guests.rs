//! Builds the guests that tests run.

use std::{
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

/// The root of the checkout.
pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("this crate is two folders down")
}

/// A component from `guest-examples/`.
pub fn example_guest(name: &str) -> PathBuf {
    static BUILT: LazyLock<PathBuf> = LazyLock::new(|| build("guest-examples"));
    BUILT.join(name).with_extension("wasm")
}

/// A component from `tests/guests/`.
pub fn test_guest(name: &str) -> PathBuf {
    static BUILT: LazyLock<PathBuf> = LazyLock::new(|| build("tests/guests"));
    BUILT.join(name).with_extension("wasm")
}

fn build(workspace: &str) -> PathBuf {
    let target = repository().join("target/guests");
    let built = Command::new(env!("CARGO"))
        .args(["build", "--quiet", "--locked", "--release", "--target", "wasm32-wasip2", "--target-dir"])
        .arg(&target)
        .args(["--lib", "--examples"])
        .current_dir(repository().join(workspace))
        .output()
        .expect("cargo is installed");
    let errors = String::from_utf8_lossy(&built.stderr);
    assert!(
        built.status.success(),
        "cannot build {workspace}; scripts/test installs what that needs\n{errors}"
    );
    target.join("wasm32-wasip2/release")
}
