//! Turns a JPEG or PNG into a PNG that fits in 256 by 256 pixels.

mod resize;

use jobcell_sdk::{Error, Result};

jobcell_sdk::handler!(run);

fn run(file: Vec<u8>) -> Result<Vec<u8>> {
    // No retry can mend a bad payload, so the job is abandoned at once.
    resize::thumbnail(&file).map_err(|error| Error::abandon(format!("not a usable JPEG or PNG: {error}")))
}
