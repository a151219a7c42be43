//! Builds the guests and the libraries that tests run.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::{LazyLock, Mutex},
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

/// A library from `tests/preloads/`, for `LD_PRELOAD`.
pub fn preload(name: &str) -> PathBuf {
    static BUILDING: Mutex<()> = Mutex::new(());
    let _alone = BUILDING.lock();
    let (folder, source) =
        (repository().join("target/preloads"), repository().join(format!("tests/preloads/{name}.rs")));
    let library = folder.join(name).with_extension("so");
    let changed = |path: &Path| path.metadata().and_then(|it| it.modified()).ok();
    if changed(&library) < changed(&source) {
        fs::create_dir_all(&folder).expect("the target folder is ours");
        // Another process may be loading the library.
        let draft = tempfile::tempdir_in(folder).expect("the target folder is ours");
        let mut rustc = Command::new("rustc");
        rustc.args(["--edition", "2024", "--crate-type", "cdylib", "-O", "-o"]).arg(draft.path().join(name));
        assert!(rustc.arg(source).status().expect("rustc is installed").success(), "cannot build {name}");
        fs::rename(draft.path().join(name), &library).expect("it has been built");
    }
    library
}
