//! The records that `exchange.lua` gives only the size of, because Lua would hash and copy every byte.

use bytes::Bytes;
use redis::Value;

use super::keyspace::Keyspace;
use crate::Result;

impl Keyspace {
    /// Puts each record in place of its size. The size stays if the job has gone since. `ids` are lines.
    pub(super) async fn fetch_large_records(&self, ids: &[u8], records: &mut [Value]) -> Result<()> {
        let all = ids.split(|&byte| byte == b'\n').zip(records);
        let (ids, sizes): (Vec<_>, Vec<_>) = all.filter(|(_, it)| matches!(it, Value::Int(_))).unzip();
        if ids.is_empty() {
            return Ok(());
        }
        let data = self.table.all().zip(&self.keys).find(|(key, _)| key.name == "data").map(|(_, key)| key);
        let fetched: Vec<Value> = self.connection.query(redis::cmd("HMGET").arg(data).arg(ids)).await?;
        for (size, record) in sizes.into_iter().zip(fetched).filter(|(_, record)| *record != Value::Nil) {
            *size = record;
        }
        Ok(())
    }
}

pub(super) fn record_and_size(claimed: Value) -> (Bytes, usize) {
    match claimed {
        Value::BulkString(record) => {
            let size = record.len();
            (record.into(), size)
        }
        Value::Int(size) => (Bytes::new(), size.try_into().unwrap_or_default()),
        _ => Default::default(),
    }
}
