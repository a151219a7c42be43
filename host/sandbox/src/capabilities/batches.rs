//! `batches`: making a batch waits for the acknowledgement, and reading one goes to Redis.

use wasmtime::Result;

use super::{
    checks::{read, refuse, require},
    job::Job,
};
use crate::{
    BatchFailure, BatchResult, NewBatch,
    bindings::jobcell::job::batches::{self, JobFailure, JobResult},
    model::limits::BATCHES,
    replay::tape::Tape,
};

impl batches::Host for Job {
    fn create(
        &mut self,
        follow_up: Option<String>,
        on_success: Option<String>,
        data: Option<String>,
    ) -> Result<String> {
        require(self.grants.children, "batches", "--allow-children")?;
        self.require_step("batches")?;
        if self.effects.batches.created.len() == BATCHES {
            return refuse(format!("the handler created over {BATCHES} batches"));
        }
        self.keep([&follow_up, &on_success, &data].into_iter().flatten().map(String::len).sum())?;
        let id = self.new_id(None);
        self.effects.batches.created.push(NewBatch { id: id.clone(), follow_up, on_success, data });
        Ok(id)
    }

    fn seal(&mut self, id: String) -> Result<()> {
        require(self.grants.children, "batches", "--allow-children")?;
        self.require_step("batches")?;
        self.keep(id.len())?;
        self.effects.batches.sealed.insert(id);
        if self.effects.batches.sealed.len() > BATCHES {
            return refuse(format!("the handler sealed over {BATCHES} batches"));
        }
        Ok(())
    }

    async fn results(&mut self, after: Option<String>) -> Result<Vec<JobResult>> {
        self.require_step("batches")?;
        let page = read(self.meter.services.batch_results(after.as_deref())).await?;
        if let Some(Tape::Record(recorder)) = &self.tape {
            recorder.note_batch(&page, &[]);
        }
        let for_guest =
            |BatchResult { id, result }| JobResult { id, value: result.map(|blob| blob.0.into()) };
        Ok(page.into_iter().map(for_guest).collect())
    }

    async fn failures(&mut self, after: Option<String>) -> Result<Vec<JobFailure>> {
        self.require_step("batches")?;
        let page = read(self.meter.services.batch_failures(after.as_deref())).await?;
        if let Some(Tape::Record(recorder)) = &self.tape {
            recorder.note_batch(&[], &page);
        }
        let for_guest = |BatchFailure { id, state, cause, message }| JobFailure { id, state, cause, message };
        Ok(page.into_iter().map(for_guest).collect())
    }
}
