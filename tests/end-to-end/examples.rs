//! The demo, and with it the example handlers.

use std::fs;

use jobcell_test_support::{example_guest, repository};

use crate::site::{BINARY, Site, assert_contains};

#[test]
fn the_demo_does_what_the_readme_says() {
    let site = Site::on(None);
    assert!(example_guest("markdown").exists());
    let mut demo = site.command(repository().join("scripts/demo").to_str().unwrap(), &[]);
    // It calls cargo, which needs to find its toolchain.
    demo.envs(std::env::vars_os()).env("JOBCELL_BINARY", BINARY).env("DEMO_OUTPUT", site.path());
    let shown = site.spawn(&mut demo).finish().ok();
    assert_contains(
        &shown,
        &[
            "succeeded on attempt 2",
            "state     abandoned",
            "on fire (attempt 3 of 3)",
            "it sleeps in the step `cool-off`",
            "receipt-7, approved by Ada, ships with 3 labels",
            "labels    map    done      [\"[ LAMP ]\",",
            "charges: 1\n",
            "no invariant is broken",
            "with this token:\n  jobcell_default_",
        ],
    );

    assert_contains(
        &fs::read_to_string(site.path().join("README.html")).unwrap(),
        &["<h1>jobcell</h1>", "<table>"],
    );
    let list = "import zipfile; it = zipfile.ZipFile('sizes.zip'); \
        print([(name, it.read(name) == open('sizes/' + name, 'rb').read()) for name in it.namelist()])";
    let listed = site.spawn(&mut site.command("python3", &["-c", list])).finish().ok();
    assert_eq!(listed, "[('1024.jpg', True), ('256.jpg', True), ('64.jpg', True)]\n");
    for (image, size) in [("julia-set.jpg", [256u32, 171]), ("cells.png", [192, 256])] {
        let png = fs::read(site.path().join(format!("{image}.thumbnail.png"))).unwrap();
        assert_eq!((&png[1..4], &png[16..24]), (&b"PNG"[..], size.map(u32::to_be_bytes).as_flattened()));
    }
}

#[test]
fn the_examples_reject_what_no_retry_could_mend() {
    let site = Site::on(None);
    let garbage = format!("@{}", site.write("garbage", b"\xff\xfe"));
    for example in ["markdown", "thumbnail", "unreliable"] {
        assert_contains(
            &site.refused(&["run", example_guest(example).to_str().unwrap(), &garbage]),
            &["(rejected)"],
        );
    }
}
