//! Turns a JPEG or PNG into a PNG that fits in 256 by 256 pixels.

use std::io::Cursor;

use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, ImageResult};
use jobcell_sdk::{Error, Result};

jobcell_sdk::handler!(run);

const EDGE: u32 = 256;

fn run(file: Vec<u8>) -> Result<Vec<u8>> {
    // No retry can mend a bad payload, so the job is abandoned at once.
    thumbnail(&file).map_err(|error| Error::abandon(format!("not a usable JPEG or PNG: {error}")))
}

fn thumbnail(file: &[u8]) -> ImageResult<Vec<u8>> {
    let mut decoder = ImageReader::new(Cursor::new(file)).with_guessed_format()?.into_decoder()?;
    // Phones store a photo as the sensor saw it, and note which way is up.
    let orientation = decoder.orientation()?;
    let mut image = DynamicImage::from_decoder(decoder)?;
    if image.width().max(image.height()) > EDGE {
        image = image.thumbnail(EDGE, EDGE);
    }
    image.apply_orientation(orientation);

    let mut png = Cursor::new(Vec::new());
    image.write_to(&mut png, ImageFormat::Png)?;
    Ok(png.into_inner())
}
