//! Connecting, statements and transactions. The outer error ends the attempt, and the inner one is the guest's to catch.

use std::sync::Arc;

use jobcell_connections::{Dialect, Error, Parameter, Result, Rows};

use super::{
    cursors::Batch,
    usage::{Charge, Connections, Cursor, Handle, Rest, Server, new_id},
};
use crate::{
    Operation,
    capabilities::checks::refuse,
    model::limits::{OPEN_CONNECTIONS, OPEN_CURSORS},
};

#[derive(Clone, Copy, PartialEq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Control {
    Begin,
    Commit,
    Rollback,
}

fn closed() -> Error {
    Error::new("08003", "the connection has been closed, or was an earlier job's")
}

impl Connections {
    pub(crate) async fn connect(&mut self, name: String) -> wasmtime::Result<Result<(u32, Dialect)>> {
        self.check_granted(&name)?;
        if self.handles.len() == OPEN_CONNECTIONS {
            return refuse(format!(
                "the handler has over {OPEN_CONNECTIONS} connections open at once; close one"
            ));
        }
        let opened = if let Some(player) = self.player() {
            let dialect = player.dialect(&name);
            player.call(&name, "connect").await.map(|()| (Server::Played(player), dialect))
        } else {
            let dialect = self.connection(&name)?.target().protocol.dialect().unwrap_or(Dialect::Postgres);
            let of_job =
                self.transaction.clone().filter(|_| self.grants.transactional.as_ref() == Some(&name));
            let session = match of_job {
                Some(session) => Ok(session),
                None => {
                    let slot = self.slot(&name).await?;
                    let opening = async { Ok(Arc::new(slot.session().await?.into())) };
                    self.record_call((&name, dialect), "connect", opening).await
                }
            };
            session.map(|session| (Server::Real(session), dialect))
        };
        Ok(opened.map(|(server, dialect)| {
            let id = new_id();
            self.handles.push(Handle { id, name, dialect, server, levels: Vec::new() });
            (id, dialect)
        }))
    }

    /// `None` for a connection that has been closed.
    pub(crate) fn operation<'a>(&'a self, id: u32, sql: &'a str) -> Option<Operation<'a>> {
        let handle = self.handles.iter().find(|handle| handle.id == id)?;
        Some(Operation::Sql {
            connection: &handle.name,
            system: if handle.dialect == Dialect::Postgres { "postgresql" } else { "mysql" },
            keyword: sql.trim_start().split(|it: char| !it.is_ascii_alphabetic()).next()?,
        })
    }

    pub(crate) fn close(&mut self, id: u32) {
        self.handles.retain(|handle| handle.id != id);
        self.cursors.retain(|cursor| cursor.handle != id);
    }

    pub(crate) async fn query(
        &mut self,
        id: u32,
        sql: &str,
        parameters: &[Parameter],
    ) -> wasmtime::Result<Result<Batch>> {
        if self.cursors.len() == OPEN_CURSORS {
            return refuse(format!(
                "the handler has over {OPEN_CURSORS} statements with unread rows; close their cursors"
            ));
        }
        let Some(index) = self.prepare(id).await? else { return Ok(Err(closed())) };
        let Handle { name, dialect, server, .. } = &self.handles[index];
        let recorded = self.recorder().and_then(|recorder| recorder.begin_sql(name, *dialect, sql));
        let charge = Charge::new(&self.meter);
        let (rows, rest) = match server.clone() {
            Server::Real(session) => {
                let rows = session.lock().await.query(sql, parameters, &charge.allow()).await;
                (rows, Some(Rest::Real(session)))
            }
            Server::Played(player) => match player.query(name, sql, parameters).await {
                Ok((rows, reply)) => (Ok(rows), Some(Rest::Played(player, Box::new(reply)))),
                Err(error) => (Err(error), None),
            },
        };
        if rows.is_ok() {
            self.conflict = None;
        }
        Ok(self.hand_over(
            rows,
            Cursor { id: new_id(), handle: id, buffered: Default::default(), rest, recorded },
        ))
    }

    pub(crate) async fn control(&mut self, id: u32, control: Control) -> wasmtime::Result<Result<()>> {
        let Some(index) = self.prepare(id).await? else { return Ok(Err(closed())) };
        let call = match control {
            Control::Begin => "begin",
            Control::Commit => "commit",
            Control::Rollback => "rollback",
        };
        let mut levels = std::mem::take(&mut self.handles[index].levels);
        let Handle { name, dialect, server, .. } = &self.handles[index];
        let charge = Charge::new(&self.meter);
        let calling = async {
            let (mut session, allow) = match server {
                Server::Real(session) => (session.lock().await, charge.allow()),
                Server::Played(player) => return player.call(name, call).await,
            };
            if control == Control::Begin {
                return session.begin(&allow).await.map(|level| levels.push(level));
            }
            let level = levels.pop().ok_or_else(|| Error::new("25P01", "no transaction has begun"))?;
            if control == Control::Commit {
                session.commit(level, &allow).await
            } else {
                session.rollback(level, &allow).await
            }
        };
        let done = self.record_call((name, *dialect), call, calling).await;
        self.handles[index].levels = levels;
        self.note_error(&done);
        Ok(done)
    }

    /// Gives the handle's place, once its socket is free for a statement.
    async fn prepare(&mut self, id: u32) -> wasmtime::Result<Option<usize>> {
        self.while_job_is_held().await;
        let Some(index) = self.handles.iter().position(|handle| handle.id == id) else { return Ok(None) };
        if let Server::Real(session) = self.handles[index].server.clone() {
            self.buffer_rows_of(&session).await?;
        }
        Ok(Some(index))
    }

    async fn record_call<T>(
        &self,
        (name, dialect): (&str, Dialect),
        call: &str,
        calling: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let recorded =
            self.recorder().and_then(|recorder| Some((recorder, recorder.begin_sql(name, dialect, call)?)));
        let done = calling.await;
        if let Some((recorder, place)) = recorded {
            let nothing = Rows { is_last: true, ..Rows::default() };
            recorder.note_rows(place, done.as_ref().map(|_| &nothing));
        }
        done
    }
}
