//! For the benchmark: makes `COUNT` thumbnails of `FILE` on every core with no sandbox, and prints how many a second.

#[path = "../src/resize.rs"]
mod resize;

use std::{error::Error, hint::black_box, thread, time::Instant};

fn main() -> Result<(), Box<dyn Error>> {
    let [_, file, count] = &Vec::from_iter(std::env::args())[..] else {
        return Err("give FILE COUNT".into());
    };
    let (file, cores) = (std::fs::read(file)?, thread::available_parallelism()?.get());
    let (each, began) = (count.parse::<usize>()? / cores, Instant::now());
    thread::scope(|scope| {
        for _ in 0..cores {
            scope.spawn(|| (0..each).for_each(|_| assert!(resize::thumbnail(black_box(&file)).is_ok())));
        }
    });
    println!("{}", (each * cores) as f64 / began.elapsed().as_secs_f64());
    Ok(())
}
