//! How soon a daemon with large components in its cache works again.

use std::{fs, time::Instant};

use jobcell_test_support::wait_until;

use crate::{
    project::Project,
    samples::{ROUNDS, Samples},
    site::Site,
};

const COMPONENTS: u8 = 20;
const TARGET_MS: f64 = 1000.0;

pub(crate) fn measure() -> bool {
    let project = Project::new(Site::new(), "python");
    let (site, built) = (&project.site, fs::read(project.run(&["build"]).ok().trim_end()).unwrap());
    let types: Vec<_> = (0..COMPONENTS).map(|number| format!("greet-{number}")).collect();
    for (number, job_type) in (0..).zip(&types) {
        // A custom section makes it another component.
        let file = site.write("other.wasm", [&built[..], &[0, 3, 1, b'n', number]].concat());
        site.ok(&["deploy", &file, "--type", job_type]);
    }

    let [mut first, mut all] = <[Samples; 2]>::default();
    for round in 1..=ROUNDS {
        types.iter().for_each(|job_type| _ = site.enqueue(job_type, r#"{"name": "Ada"}"#));
        let (began, keys) = (Instant::now(), site.redis().keys("*greet-*:h-state"));
        let _daemon = site.start(&["serve"]);
        let done = || {
            keys.iter()
                .filter(|key| site.redis().query::<Option<usize>>(&["HGET", key, "done"]) == Some(round))
                .count()
        };
        for (samples, count) in [(&mut first, 1), (&mut all, types.len())] {
            wait_until("results", || done() >= count);
            samples.add(began.elapsed().as_secs_f64() * 1000.0);
        }
    }
    println!(
        "From the start of a daemon with {COMPONENTS} cached Python components and a job for each, in ms:"
    );
    println!("  to the first result {first}\n  to the last         {all}");
    first.max() <= TARGET_MS
}
