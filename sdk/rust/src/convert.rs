//! Payloads and results, to and from bytes.

use serde::{Serialize, de::DeserializeOwned};

use crate::{Error, Result};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// A payload or a result in JSON.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Json<T>(pub T);

/// What a handler can take. A payload that does not fit abandons the job, since no retry can mend it.
pub trait Payload: Sized {
    /// Reads the job's bytes.
    fn from_bytes(bytes: Vec<u8>) -> Result<Self>;
}

/// What a handler can return, and what a child's payload, a request's body or a value of the state can be.
pub trait Output {
    /// Gives the bytes to store.
    fn into_bytes(self) -> Result<Vec<u8>>;
}

impl Payload for Vec<u8> {
    fn from_bytes(bytes: Vec<u8>) -> Result<Self> {
        Ok(bytes)
    }
}

impl Payload for String {
    fn from_bytes(mut bytes: Vec<u8>) -> Result<Self> {
        if bytes.starts_with(BYTE_ORDER_MARK) {
            bytes.drain(..BYTE_ORDER_MARK.len());
        }
        Self::from_utf8(bytes).map_err(|error| Error::abandon(format!("expected UTF-8 text: {error}")))
    }
}

impl<T: DeserializeOwned> Payload for Json<T> {
    fn from_bytes(bytes: Vec<u8>) -> Result<Self> {
        serde_json::from_slice(bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&bytes))
            .map(Self)
            .map_err(|error| Error::abandon(format!("this is not the JSON that the handler takes: {error}")))
    }
}

/// Ignores the payload.
impl Payload for () {
    fn from_bytes(_: Vec<u8>) -> Result<Self> {
        Ok(())
    }
}

/// For bytes that the job is not to blame for, so it is not abandoned as for a bad payload.
pub(crate) fn read_stored<T: Payload>(bytes: Vec<u8>, what: std::fmt::Arguments) -> Result<T> {
    T::from_bytes(bytes).map_err(|_| Error::retry(format!("{what} is not a {}", std::any::type_name::<T>())))
}

macro_rules! output_as_it_is {
    ($($type:ty),*) => {$(
        impl Output for $type {
            fn into_bytes(self) -> Result<Vec<u8>> {
                Ok(self.into())
            }
        }
    )*};
}
output_as_it_is!(Vec<u8>, &[u8], String, &str);

impl<T: Serialize> Output for Json<T> {
    fn into_bytes(self) -> Result<Vec<u8>> {
        serde_json::to_vec(&self.0).map_err(|error| Error::retry(format!("cannot write JSON: {error}")))
    }
}

impl Output for () {
    fn into_bytes(self) -> Result<Vec<u8>> {
        Ok(Vec::new())
    }
}
