//! Turns Markdown into HTML. HTML in the source passes through, so sanitise the result before showing
//! a stranger's text.

use pulldown_cmark::{Options, Parser, html};

jobcell_sdk::handler!(render);

fn render(source: String) -> jobcell_sdk::Result<String> {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let mut page = String::new();
    html::push_html(&mut page, Parser::new_ext(&source, options));
    Ok(page)
}
