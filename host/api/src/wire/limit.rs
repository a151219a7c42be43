//! A limit that can be lifted.

use std::{fmt::Display, str::FromStr};

use serde::{Deserialize, Serialize, de::Error as _};

/// Its value, or the word `none`.
#[derive(Debug, Clone, Copy)]
pub struct Limit<T>(pub Option<T>);

impl<T: FromStr> FromStr for Limit<T> {
    type Err = T::Err;

    fn from_str(text: &str) -> Result<Self, T::Err> {
        (text != "none").then(|| text.parse()).transpose().map(Self)
    }
}

impl<T: Display> Serialize for Limit<T> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.0.as_ref().map_or("none".into(), T::to_string))
    }
}

impl<'de, T: FromStr<Err: Display>> Deserialize<'de> for Limit<T> {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match serde_json::Value::deserialize(deserializer)? {
            serde_json::Value::String(text) => text.parse(),
            number => number.to_string().parse(),
        }
        .map_err(D::Error::custom)
    }
}
