//! The work itself, which knows nothing of jobs.

use std::{error::Error, io::Cursor};

use fast_image_resize::{FilterType, ResizeAlg, ResizeOptions, Resizer};
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, RgbaImage};
use zune_jpeg::{
    JpegDecoder, JpegScale,
    zune_core::{bytestream::ZCursor, colorspace::ColorSpace, options::DecoderOptions},
};

const EDGE: u32 = 256;

pub(crate) fn thumbnail(file: &[u8]) -> Result<Vec<u8>, Box<dyn Error>> {
    let mut decoder = ImageReader::new(Cursor::new(file)).with_guessed_format()?.into_decoder()?;
    // Phones store a photo as the sensor saw it, and note which way is up.
    let orientation = decoder.orientation()?;
    let (has_alpha, (width, height)) = (decoder.color_type().has_alpha(), decoder.dimensions());
    let whole = match reduced_jpeg(file) {
        Some(reduced) => reduced,
        None => DynamicImage::from_decoder(decoder)?.into_rgba8(),
    };

    let shrink = f64::from(EDGE) / f64::from(width.max(height).max(EDGE));
    let [width, height] = [width, height].map(|side| (f64::from(side) * shrink).round().max(1.0) as u32);
    let mut small = DynamicImage::new_rgba8(width, height);
    // Unlike `image`, this library has code for WebAssembly's vector instructions.
    let options = ResizeOptions::new().resize_alg(ResizeAlg::Convolution(FilterType::Bilinear));
    Resizer::new().resize(&whole, &mut small, &options.use_alpha(has_alpha))?;
    small.apply_orientation(orientation);

    let mut png = Cursor::new(Vec::new());
    if has_alpha { small } else { small.into_rgb8().into() }.write_to(&mut png, ImageFormat::Png)?;
    Ok(png.into_inner())
}

/// A large JPEG can be decoded at a fraction of its size, in a fraction of the time and memory.
fn reduced_jpeg(file: &[u8]) -> Option<RgbaImage> {
    let options = DecoderOptions::default().jpeg_set_out_colorspace(ColorSpace::RGBA);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(file), options);
    decoder.decode_headers().ok()?;
    let (scale, (width, height)) = [JpegScale::Eighth, JpegScale::Quarter, JpegScale::Half]
        .into_iter()
        .filter_map(|scale| Some((scale, decoder.scaled_dimensions(scale)?)))
        .find(|(_, (width, height))| *width.max(height) >= EDGE as usize)?;
    let mut image = RgbaImage::new(width as u32, height as u32);
    decoder.decode_scaled_into(scale, &mut image).ok()?;
    Some(image)
}
