//! The dashboard is embedded as a folder, in which Cargo would not notice a new file.

fn main() {
    println!("cargo::rerun-if-changed=dashboard");
}
