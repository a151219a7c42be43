//! An ordinary job, which `fulfil` calls for each item.

jobcell_sdk::handler!(print);

fn print(item: String) -> jobcell_sdk::Result<String> {
    Ok(format!("[ {} ]", item.to_uppercase()))
}
