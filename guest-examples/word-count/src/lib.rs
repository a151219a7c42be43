//! Counts the words of a text by fanning out: a long text is split among child jobs, and each short one adds
//! to the counter `words`. However often a job is run, its children and its count are committed once.
//!
//! ```sh
//! jobcell deploy word_count.wasm --type word-count --allow-state --allow-children
//! jobcell enqueue word-count @book.txt
//! jobcell state get words
//! ```

use jobcell_sdk::{Child, Result, context, state};

jobcell_sdk::handler!(count);

const LINES_PER_JOB: usize = 20;
const CHILDREN_PER_JOB: usize = 100;

fn count(text: String) -> Result<String> {
    let lines: Vec<_> = text.lines().collect();
    if lines.len() <= LINES_PER_JOB {
        let words = text.split_whitespace().count();
        state::add("words", words as i64);
        return Ok(format!("counted {words} words"));
    }
    let parts = lines.chunks(lines.len().div_ceil(CHILDREN_PER_JOB).max(LINES_PER_JOB));
    let result = format!("split into {} jobs", parts.len());
    for part in parts {
        Child::new(&context::job_type(), part.join("\n"))?.enqueue();
    }
    Ok(result)
}
