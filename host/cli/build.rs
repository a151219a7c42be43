//! The SDKs and templates are embedded as folders, in which Cargo would not notice a new file.

fn main() {
    println!("cargo::rerun-if-changed=embedded");
}
