//! Turns a JPEG or PNG into a PNG that fits in 256 by 256 pixels.

use std::io::Cursor;

use exports::jobcell::job::handler::{Failure, Guest};
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, ImageResult};

wit_bindgen::generate!({ path: "../../wit", world: "plugin" });
export!(Thumbnail);

const EDGE: u32 = 256;

struct Thumbnail;

impl Guest for Thumbnail {
    fn run(payload: Vec<u8>) -> Result<Vec<u8>, Failure> {
        thumbnail(&payload).map_err(|error| Failure::Abandon(format!("not a usable JPEG or PNG: {error}")))
    }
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
