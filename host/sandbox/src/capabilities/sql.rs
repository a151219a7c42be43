//! `sql`: between the WIT's types and those of the connections.

use jobcell_connections::{self as connections, Dialect, Kind, Parameter};
use wasmtime::Result;

use super::{connections::sql::Control, job::Job};
use crate::bindings::jobcell::job::sql::{self, Batch, Column, Error};

/// In the order of both types.
const KINDS: [(sql::Kind, Kind); 12] = [
    (sql::Kind::Boolean, Kind::Boolean),
    (sql::Kind::Integer, Kind::Integer),
    (sql::Kind::Float, Kind::Float),
    (sql::Kind::Decimal, Kind::Decimal),
    (sql::Kind::Text, Kind::Text),
    (sql::Kind::Bytes, Kind::Bytes),
    (sql::Kind::Date, Kind::Date),
    (sql::Kind::Time, Kind::Time),
    (sql::Kind::Timestamp, Kind::Timestamp),
    (sql::Kind::TimestampTz, Kind::TimestampTz),
    (sql::Kind::Uuid, Kind::Uuid),
    (sql::Kind::Json, Kind::Json),
];

impl sql::Host for Job {
    async fn connect(&mut self, name: String) -> Result<Result<(u32, sql::Dialect), Error>> {
        self.require_step("a connection")?;
        let (id, dialect) = match self.connections().connect(name).await? {
            Ok(opened) => opened,
            Err(failure) => return Ok(Err(error(failure))),
        };
        Ok(Ok((id, if dialect == Dialect::Postgres { sql::Dialect::Postgres } else { sql::Dialect::Mysql })))
    }

    async fn close(&mut self, connection: u32) -> Result<()> {
        self.connections().close(connection);
        Ok(())
    }

    async fn query(
        &mut self,
        connection: u32,
        sql: String,
        given: Vec<sql::Parameter>,
    ) -> Result<Result<Batch, Error>> {
        let parameter = |sql::Parameter { kind, is_array, value }| Parameter {
            kind: KINDS[kind as usize].1,
            is_array,
            value,
        };
        let parameters = Vec::from_iter(given.into_iter().map(parameter));
        let parent = self.http.span.clone();
        let span = parent.and_then(|parent| parent.child(self.connections().operation(connection, &sql)?));
        let rows = self.connections().query(connection, &sql, &parameters).await?;
        span.iter().zip(rows.as_ref().err()).for_each(|(span, error)| span.note_error(&error.sqlstate));
        Ok(rows.map(batch).map_err(error))
    }

    async fn fetch(&mut self, rest: u32) -> Result<Result<Batch, Error>> {
        Ok(self.connections().fetch(rest).await.map(batch).map_err(error))
    }

    async fn discard(&mut self, rest: u32) -> Result<()> {
        self.connections().discard(rest);
        Ok(())
    }

    async fn begin(&mut self, connection: u32) -> Result<Result<(), Error>> {
        Ok(self.connections().control(connection, Control::Begin).await?.map_err(error))
    }

    async fn commit(&mut self, connection: u32) -> Result<Result<(), Error>> {
        Ok(self.connections().control(connection, Control::Commit).await?.map_err(error))
    }

    async fn rollback(&mut self, connection: u32) -> Result<Result<(), Error>> {
        Ok(self.connections().control(connection, Control::Rollback).await?.map_err(error))
    }
}

fn batch((rows, rest): (connections::Rows, Option<u32>)) -> Batch {
    let connections::Rows { columns, rows, affected, last_insert_id, .. } = rows;
    let column = |connections::Column { name, kind, is_array }| Column {
        name,
        kind: KINDS[kind as usize].0,
        is_array,
    };
    Batch { columns: columns.into_iter().map(column).collect(), rows, rest, affected, last_insert_id }
}

fn error(connections::Error { sqlstate, message }: connections::Error) -> Error {
    Error { sqlstate, message }
}
