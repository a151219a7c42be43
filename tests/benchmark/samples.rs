//! Repeated measurements, and their comparison.

use std::fmt;

pub(crate) const ROUNDS: usize = 5;

#[derive(Default)]
pub(crate) struct Samples(Vec<f64>);

/// A name, and a way to measure it once.
pub(crate) type Contender<'a> = (&'a str, &'a dyn Fn() -> f64);

/// The contenders take turns, so that each meets the machine's good moments and its bad ones.
pub(crate) fn in_turns<const N: usize>(title: &str, contenders: [Contender; N]) -> [Samples; N] {
    let mut samples = std::array::from_fn(|_| Samples::default());
    for _ in 0..ROUNDS {
        samples.iter_mut().zip(&contenders).for_each(|(samples, (_, measure))| samples.add(measure()));
    }
    println!("{title}: median (range) of {ROUNDS} rounds");
    samples.iter().zip(&contenders).for_each(|(samples, (name, _))| println!("  {name:<50}{samples}"));
    samples
}

/// Prints the ratio of two medians, and returns whether it reaches `must`.
pub(crate) fn compare(name: &str, ours: &Samples, theirs: &Samples, must: f64) -> bool {
    let ratio = ours.median() / theirs.median();
    println!("  {name:<50}{ratio:>8.2} (must reach {must}){}", if ratio >= must { "" } else { " MISSED" });
    ratio >= must
}

impl FromIterator<f64> for Samples {
    fn from_iter<T: IntoIterator<Item = f64>>(samples: T) -> Self {
        let mut samples = Vec::from_iter(samples);
        samples.sort_by(f64::total_cmp);
        Self(samples)
    }
}

impl Samples {
    pub(crate) fn add(&mut self, sample: f64) {
        *self = self.0.iter().copied().chain([sample]).collect();
    }

    pub(crate) fn percentile(&self, percent: usize) -> f64 {
        self.0[(self.0.len() * percent / 100).min(self.0.len() - 1)]
    }

    pub(crate) fn median(&self) -> f64 {
        self.percentile(50)
    }

    pub(crate) fn max(&self) -> f64 {
        self.percentile(100)
    }
}

impl fmt::Display for Samples {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:>8.0} ({:.0} to {:.0})", self.median(), self.0[0], self.max())
    }
}
