//! `children`: jobs that wait for their parent's acknowledgement.

use std::{collections::HashSet, time::Duration};

use wasmtime::{Result, component::Resource};

use super::{refuse, require};
use crate::{
    Child,
    host::{Host, bindings::jobcell::job::children},
    limits::{CHILD_TYPES, CHILDREN},
};

impl children::HostChild for Host {
    fn new(&mut self, job_type: String, payload: Vec<u8>) -> Result<Resource<Child>> {
        require(self.job.grants.children, "child jobs", "--allow-children")?;
        self.job.keep(job_type.len() + payload.len())?;
        self.loose_children += 1;
        Ok(self.resources.push(Child { job_type, payload, delay: Duration::ZERO, dedup: None })?)
    }

    fn set_delay_ms(&mut self, child: Resource<Child>, delay_ms: u64) -> Result<()> {
        self.resources.get_mut(&child)?.delay = Duration::from_millis(delay_ms);
        Ok(())
    }

    fn set_dedup(&mut self, child: Resource<Child>, key: String) -> Result<()> {
        self.job.keep(key.len())?;
        self.resources.get_mut(&child)?.dedup = Some(key);
        Ok(())
    }

    fn drop(&mut self, child: Resource<Child>) -> Result<()> {
        self.take_child(child).map(drop)
    }
}

impl Host {
    fn take_child(&mut self, child: Resource<Child>) -> Result<Child> {
        let child = self.resources.delete(child)?;
        self.loose_children -= 1;
        Ok(child)
    }
}

impl children::Host for Host {
    fn enqueue(&mut self, child: Resource<Child>) -> Result<()> {
        let (child, children) = (self.take_child(child)?, &mut self.job.effects.children);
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
}
