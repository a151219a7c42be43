//! How fast a MediaWiki queue drains, against MediaWiki's own loop.

use jobcell_queue::{Client, ClientOptions, MediaWikiOptions};
use jobcell_test_support::{Wiki, test_guest};

use crate::{
    drain::{PAYLOAD, time_daemon},
    samples::{ROUNDS, Samples},
    site::Site,
};

const JOBS: u64 = 50_000;
const TARGET: f64 = 5.0;

pub(crate) fn measure() -> bool {
    println!("Draining {JOBS} jobs that MediaWiki pushed, in jobs/s: median (range) of {ROUNDS} rounds");
    let [mut ours, mut theirs] = <[Samples; 2]>::default();
    for _ in 0..ROUNDS {
        ours.add(jobcell());
        theirs.add(mediawiki());
    }
    let ratio = ours.median() / theirs.median();
    println!("  jobcell, fresh sandbox, results not kept  {ours}");
    println!("  MediaWiki's pop and ack, running nothing  {theirs}");
    println!("  ratio: {ratio:.2} (target {TARGET})");
    ratio >= TARGET
}

fn filled() -> (Site, Wiki) {
    let site = Site::new();
    let wiki = Wiki::on(site.redis());
    wiki.run(&["push", "field", "-"], &format!("{PAYLOAD}\n").repeat(JOBS as usize));
    (site, wiki)
}

fn jobcell() -> f64 {
    let (site, wiki) = filled();
    site.configure("[[mediawiki]]\ndomain = 'testwiki'");
    site.ok(&["deploy", test_guest("field").to_str().unwrap(), "--type", "field", "--keep-results", "0"]);
    let mut options = ClientOptions::default();
    options.mediawiki.push(MediaWikiOptions::new("testwiki"));
    let rate = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
        let client = Client::connect_with(&site.redis().url(), options).await.unwrap();
        time_daemon(
            &site,
            &client.tenant("default").unwrap().source_queue("testwiki", "field").unwrap(),
            JOBS,
        )
        .await
    });
    assert_eq!(
        wiki.run(&["sizes", "field"], "").trim(),
        r#"{"size":0,"acquired":0,"delayed":0,"abandoned":0}"#
    );
    rate
}

fn mediawiki() -> f64 {
    let (_site, wiki) = filled();
    let drained: serde_json::Value = serde_json::from_str(&wiki.run(&["drain", "field"], "")).unwrap();
    assert_eq!(drained["jobs"], JOBS);
    JOBS as f64 / drained["seconds"].as_f64().unwrap()
}
