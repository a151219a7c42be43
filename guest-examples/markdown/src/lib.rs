//! Turns Markdown into HTML. HTML in the source passes through, so sanitise the result before showing
//! a stranger's text.

use exports::jobcell::job::handler::{Failure, Guest};
use pulldown_cmark::{Options, Parser, html};

wit_bindgen::generate!({ path: "../../wit", world: "plugin" });
export!(Markdown);

struct Markdown;

impl Guest for Markdown {
    fn run(payload: Vec<u8>) -> Result<Vec<u8>, Failure> {
        // No retry can mend a bad payload, so the job is abandoned at once.
        let source = str::from_utf8(&payload).map_err(|error| {
            Failure::Abandon(format!("the payload is not UTF-8 ({error}); save it as UTF-8"))
        })?;

        let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
        let mut page = String::new();
        html::push_html(&mut page, Parser::new_ext(source.trim_start_matches('\u{feff}'), options));
        Ok(page.into_bytes())
    }
}
