//! `children`: jobs that wait for their parent's acknowledgement.

use std::{collections::HashSet, time::Duration};

use wasmtime::{
    Result,
    component::{HasData, Resource, ResourceTable},
};

use super::{
    checks::{refuse, require},
    job::Job,
};
use crate::{
    Child, ParentFile,
    bindings::jobcell::job::children,
    folders::job_folders::{IN, OUT},
    model::blob::Blob,
    model::limits::{CHILD_FILES, CHILD_TYPES, CHILDREN},
};

/// The parts of an instance that `children` works on.
pub(crate) struct Children<'a> {
    pub(crate) job: &'a mut Job,
    pub(crate) resources: &'a mut ResourceTable,
    /// Children made, and neither enqueued nor dropped. No later attempt would be charged for them.
    pub(crate) loose: &'a mut usize,
}

impl HasData for Children<'static> {
    type Data<'a> = Children<'a>;
}

impl children::HostChild for Children<'_> {
    fn new(&mut self, job_type: String, payload: Vec<u8>) -> Result<Resource<Child>> {
        require(self.job.grants.children, "child jobs", "--allow-children")?;
        self.job.require_step("child jobs")?;
        self.job.keep(job_type.len() + payload.len())?;
        *self.loose += 1;
        Ok(self.resources.push(Child { job_type, payload: Blob(payload.into()), ..Child::default() })?)
    }

    fn set_delay_ms(&mut self, child: Resource<Child>, delay_ms: u64) -> Result<()> {
        self.change(&child, 0, |child| child.delay = Duration::from_millis(delay_ms))
    }

    fn set_dedup(&mut self, child: Resource<Child>, key: String) -> Result<()> {
        self.change(&child, key.len(), |child| child.dedup = Some(key))
    }

    fn set_debounce(&mut self, child: Resource<Child>, key: String, max_wait_ms: Option<u64>) -> Result<()> {
        self.change(&child, key.len(), |child| {
            child.debounce = Some((key, max_wait_ms.map(Duration::from_millis)))
        })
    }

    fn set_idempotency_key(&mut self, child: Resource<Child>, key: String) -> Result<()> {
        self.change(&child, key.len(), |child| child.idempotency_key = Some(key))
    }

    fn set_priority(&mut self, child: Resource<Child>, priority: children::Priority) -> Result<()> {
        let word = match priority {
            children::Priority::High => "high",
            children::Priority::Normal => "normal",
            children::Priority::Low => "low",
        };
        self.change(&child, 0, |child| child.priority = Some(word.into()))
    }

    fn set_order_key(&mut self, child: Resource<Child>, key: String) -> Result<()> {
        self.change(&child, key.len(), |child| child.order_key = Some(key))
    }

    fn set_expires_in_ms(&mut self, child: Resource<Child>, expires_in_ms: u64) -> Result<()> {
        self.change(&child, 0, |child| child.expires_in = Some(Duration::from_millis(expires_in_ms)))
    }

    fn set_follow_up(
        &mut self,
        child: Resource<Child>,
        job_type: String,
        data: Option<String>,
    ) -> Result<()> {
        let size = job_type.len() + data.as_ref().map_or(0, String::len);
        self.change(&child, size, |child| child.follow_up = Some((job_type, data)))
    }

    fn join_batch(&mut self, child: Resource<Child>) -> Result<()> {
        self.change(&child, 0, |child| child.joins_batch = true)
    }

    fn add_file(&mut self, child: Resource<Child>, name: String, path: String) -> Result<()> {
        let Some(file) = parent_file(self.job, &path) else {
            return refuse(format!(
                "the handler gave a child `{path:.200}`, which is not a file in /in or /out"
            ));
        };
        self.job.child_files += 1;
        if self.job.child_files > CHILD_FILES {
            return refuse(format!("the handler gave its children over {CHILD_FILES} files in all"));
        }
        self.change(&child, name.len() + path.len(), |child| child.files.push((name, file)))
    }

    fn set_at_ms(&mut self, child: Resource<Child>, at_ms: u64) -> Result<()> {
        self.change(&child, 0, |child| child.at_ms = Some(at_ms))
    }

    fn set_batch(&mut self, child: Resource<Child>, id: String) -> Result<()> {
        self.change(&child, id.len(), |child| child.batch = Some(id))
    }

    fn drop(&mut self, child: Resource<Child>) -> Result<()> {
        self.take_child(child).map(drop)
    }
}

fn parent_file(job: &Job, path: &str) -> Option<ParentFile> {
    let (mount, path) = job.resolve(path).filter(|(_, path)| path.is_file())?;
    let parts = path.strip_prefix(mount.path).ok()?.iter().map(|part| part.to_string_lossy());
    let name = Vec::from_iter(parts).join("/");
    match mount.name {
        IN => Some(ParentFile::Input(name)),
        OUT => Some(ParentFile::Output(name)),
        _ => None,
    }
}

impl Children<'_> {
    /// `bytes` are what the host has to keep for it.
    fn change(
        &mut self,
        child: &Resource<Child>,
        bytes: usize,
        change: impl FnOnce(&mut Child),
    ) -> Result<()> {
        self.job.keep(bytes)?;
        Ok(self.resources.get_mut(child).map(change)?)
    }

    fn take_child(&mut self, child: Resource<Child>) -> Result<Child> {
        let child = self.resources.delete(child)?;
        *self.loose -= 1;
        Ok(child)
    }
}

impl children::Host for Children<'_> {
    fn enqueue(&mut self, child: Resource<Child>) -> Result<()> {
        self.job.require_step("child jobs")?;
        let child = self.take_child(child)?;
        let children = &mut self.job.effects.children;
        let is_new_type = children.iter().rev().all(|earlier| earlier.job_type != child.job_type);
        if is_new_type
            && children.iter().map(|earlier| &earlier.job_type).collect::<HashSet<_>>().len() == CHILD_TYPES
        {
            return refuse(format!("the handler enqueued children of over {CHILD_TYPES} types"));
        }
        if children.len() == CHILDREN {
            return refuse(format!(
                "the handler enqueued over {CHILDREN} children; let its children enqueue the rest"
            ));
        }
        children.push(child);
        Ok(())
    }

    fn enqueue_with_id(&mut self, child: Resource<Child>) -> Result<String> {
        let entry = self.resources.get_mut(&child)?;
        let id = entry.id.insert(self.job.new_id(Some(&entry.job_type))).clone();
        self.enqueue(child).map(|()| id)
    }
}
