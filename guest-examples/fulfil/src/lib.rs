//! A run: charges for an order, lets it cool off, waits for its approval, and has a label printed for each item.

use std::time::Duration;

use jobcell_sdk::{Error, Json, Result, state, steps};
use serde::Deserialize;

jobcell_sdk::handler!(fulfil);

#[derive(Deserialize)]
struct Order {
    id: u32,
    items: Vec<String>,
}

const COOL_OFF: Duration = Duration::from_secs(3);

const DAY: Duration = Duration::from_secs(24 * 3600);

fn fulfil(Json(order): Json<Order>) -> Result<String> {
    let receipt = steps::run("charge", || {
        state::add("charges", 1);
        Ok(format!("receipt-{}", order.id))
    })?;
    steps::sleep("cool-off", COOL_OFF)?;
    let Some(approver) = steps::wait::<String>("approved", Some(DAY))? else {
        return Err(Error::abandon("nobody has approved it within a day"));
    };
    let labels: Vec<String> = steps::map("labels", "print-label", order.items)?;
    Ok(format!("{receipt}, approved by {approver}, ships with {} labels", labels.len()))
}
