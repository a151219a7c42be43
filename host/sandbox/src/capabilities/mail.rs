//! `mail`: between the WIT's types and those of the connections.

use jobcell_connections::{Attachment, Mail, MailError, RawMail};
use wasmtime::Result;

use super::job::Job;
use crate::{
    Operation,
    bindings::jobcell::job::mail::{self, Error, Message},
};

impl mail::Host for Job {
    async fn send(&mut self, connection: String, message: Message) -> Result<Result<(), Error>> {
        self.require_step("mail")?;
        let Message { sender, to, cc, bcc, reply_to, subject, text, html, headers, attachments } = message;
        let attachment =
            |mail::Attachment { name, content_type, content }| Attachment { name, content_type, content };
        let attachments = attachments.into_iter().map(attachment).collect();
        let mail = Mail { sender, to, cc, bcc, reply_to, subject, text, html, headers, attachments };
        self.send_mail(&connection, |id| mail.compose(id)).await
    }

    async fn send_raw(
        &mut self,
        connection: String,
        sender: String,
        recipients: Vec<String>,
        message: Vec<u8>,
    ) -> Result<Result<(), Error>> {
        self.require_step("mail")?;
        let compose = move |id: &str| RawMail::new(&sender, &recipients, &message, id);
        self.send_mail(&connection, compose).await
    }
}

impl Job {
    async fn send_mail(
        &mut self,
        connection: &str,
        compose: impl FnOnce(&str) -> Result<RawMail, MailError>,
    ) -> Result<Result<(), Error>> {
        let span = self.http.span.as_ref().and_then(|span| span.child(Operation::Mail { connection }));
        let sent = self.connections().send_mail(connection, compose).await?;
        span.iter().filter(|_| sent.is_err()).for_each(|span| span.note_error("not sent"));
        Ok(sent.map_err(error))
    }
}

fn error(error: MailError) -> Error {
    match error {
        MailError::Temporary(reason) => Error::Temporary(reason),
        MailError::Permanent(reason) => Error::Permanent(reason),
    }
}
