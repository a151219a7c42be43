//! The daemon's memory, charged as guests grow.
//!
//! When it runs out, the largest tenant's youngest job is evicted. A job whose allowance was reserved
//! before it started is never evicted, so each evicted job can finish in the end.

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
};

use foldhash::HashMap;
use jobcell_queue::TenantName;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

/// So many tenants stay in the ledger between their jobs, which saves making their entries again.
const KEPT_TENANTS: usize = 64;

#[derive(Clone)]
pub(crate) struct MemoryBudget(Arc<Mutex<Ledger>>);

struct Ledger {
    limit: u64,
    used: u64,
    accounts_opened: u64,
    tenants: HashMap<TenantName, Tenant>,
}

#[derive(Default)]
struct Tenant {
    used: u64,
    /// Oldest first.
    jobs: BTreeMap<u64, Job>,
}

struct Job {
    used: u64,
    /// What counts against the budget from the start, instead of what it uses.
    reserved: Option<u64>,
    evicted: CancellationToken,
}

/// One attempt's part of the budget.
pub(crate) struct Account {
    budget: MemoryBudget,
    tenant: TenantName,
    number: u64,
    /// Not in the ledger, which forgets a job that it evicts.
    peak: AtomicU64,
    /// It draws on a reservation that outlasts it.
    is_loan: bool,
    is_closed: AtomicBool,
    pub(crate) evicted: CancellationToken,
}

impl MemoryBudget {
    pub(crate) fn new(limit: u64) -> Self {
        Self(Arc::new(Mutex::new(Ledger { limit, used: 0, accounts_opened: 0, tenants: HashMap::default() })))
    }

    pub(crate) fn used(&self) -> u64 {
        self.0.lock().used
    }

    pub(crate) fn open(&self, tenant: &TenantName) -> Account {
        self.open_in(&mut self.0.lock(), tenant, None)
    }

    /// Sets a job's whole allowance aside, if that is free. It cannot be evicted, so it never gets the last eighth.
    pub(crate) fn reserve(&self, tenant: &TenantName, allowance: u64) -> Option<Account> {
        let mut ledger = self.0.lock();
        let bytes = allowance.min(ledger.common());
        (ledger.used + bytes <= ledger.ceiling(tenant, 0))
            .then(|| self.open_in(&mut ledger, tenant, Some(bytes)))
    }

    fn open_in(&self, ledger: &mut Ledger, name: &TenantName, reserved: Option<u64>) -> Account {
        ledger.accounts_opened += 1;
        ledger.used += reserved.unwrap_or(0);
        let number = ledger.accounts_opened;
        let evicted = CancellationToken::new();
        let tenant = ledger.tenants.entry(name.clone()).or_default();
        tenant.used += reserved.unwrap_or(0);
        tenant.jobs.insert(number, Job { used: 0, reserved, evicted: evicted.clone() });
        Account {
            budget: self.clone(),
            tenant: name.clone(),
            number,
            peak: 0.into(),
            is_loan: false,
            is_closed: false.into(),
            evicted,
        }
    }
}

impl Ledger {
    /// All but the last eighth.
    fn common(&self) -> u64 {
        self.limit - self.limit / 8
    }

    /// The last eighth is for a tenant with no jobs but the `own` that is asking.
    fn ceiling(&self, tenant: &TenantName, own: usize) -> u64 {
        let has_others = self.tenants.get(tenant).is_some_and(|tenant| tenant.jobs.len() > own);
        if has_others { self.common() } else { self.limit }
    }

    /// Its memory counts as free from now on: its guest stops in place of its next slice.
    fn evict_one(&mut self, asker: &Account) {
        let youngest = |(name, tenant): (&TenantName, &Tenant)| {
            let may_go = |(number, job): &(&u64, &Job)| {
                job.reserved.is_none() && (job.used > 0 || **number == asker.number)
            };
            tenant.jobs.iter().rev().find(may_go).map(|(&number, _)| (tenant.used, number, name.clone()))
        };
        if let Some((_, number, name)) = self.tenants.iter().filter_map(youngest).max()
            && let Some(job) = self.close(&name, number)
        {
            job.evicted.cancel();
        }
    }

    fn close(&mut self, name: &TenantName, number: u64) -> Option<Job> {
        let tenant = self.tenants.get_mut(name)?;
        let job = tenant.jobs.remove(&number)?;
        tenant.used -= job.reserved.unwrap_or(job.used);
        self.used -= job.reserved.unwrap_or(job.used);
        if tenant.jobs.is_empty() && self.tenants.len() > KEPT_TENANTS {
            self.tenants.remove(name);
        }
        Some(job)
    }
}

impl Account {
    /// An account for one run within this reservation. A canary's job may have two, one after the other.
    pub(crate) fn lend(&self) -> Self {
        let budget = self.budget.clone();
        let tenant = self.tenant.clone();
        let evicted = self.evicted.clone();
        Self {
            budget,
            tenant,
            number: self.number,
            peak: 0.into(),
            is_loan: true,
            is_closed: false.into(),
            evicted,
        }
    }

    /// False if this job has been evicted, or wants more than was reserved for it.
    pub(crate) fn charge(&self, bytes: u64) -> bool {
        let ledger = &mut *self.budget.0.lock();
        if self.is_closed.load(Relaxed) {
            return false;
        }
        loop {
            let fits = ledger.used + bytes <= ledger.ceiling(&self.tenant, 1);
            let Some(tenant) = ledger.tenants.get_mut(&self.tenant) else { return false };
            let Some(job) = tenant.jobs.get_mut(&self.number) else { return false };
            match job.reserved {
                Some(reserved) if job.used + bytes > reserved => return false,
                Some(_) => {}
                None if fits => (tenant.used, ledger.used) = (tenant.used + bytes, ledger.used + bytes),
                None => {
                    ledger.evict_one(self);
                    continue;
                }
            }
            job.used += bytes;
            self.peak.fetch_max(job.used, Relaxed);
            return true;
        }
    }

    pub(crate) fn refund(&self, bytes: u64) {
        let ledger = &mut *self.budget.0.lock();
        if let Some(tenant) = ledger.tenants.get_mut(&self.tenant)
            && let Some(job) = tenant.jobs.get_mut(&self.number)
            && !self.is_closed.load(Relaxed)
        {
            job.used -= bytes;
            if job.reserved.is_none() {
                tenant.used -= bytes;
                ledger.used -= bytes;
            }
        }
    }

    /// The most that the job has had at once.
    pub(crate) fn peak(&self) -> u64 {
        self.peak.load(Relaxed)
    }

    /// Frees all of it now, although a reused instance or a request may still refer to the account.
    pub(crate) fn close(&self) {
        if self.is_closed.swap(true, Relaxed) {
            return;
        }
        let ledger = &mut *self.budget.0.lock();
        if !self.is_loan {
            ledger.close(&self.tenant, self.number);
        } else if let Some(tenant) = ledger.tenants.get_mut(&self.tenant)
            && let Some(job) = tenant.jobs.get_mut(&self.number)
        {
            job.used = 0;
        }
    }
}

impl Drop for Account {
    fn drop(&mut self) {
        self.close();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn job(budget: &MemoryBudget, tenant: &str, bytes: u64) -> Account {
        let account = budget.open(&tenant.parse().unwrap());
        assert!(account.charge(bytes));
        account
    }

    #[test]
    fn the_largest_tenant_s_youngest_job_makes_room() {
        let budget = MemoryBudget::new(800);
        let jobs = [job(&budget, "large", 300), job(&budget, "large", 200), job(&budget, "small", 100)];
        let newcomer = job(&budget, "small", 150);
        assert_eq!(jobs.each_ref().map(|job| job.evicted.is_cancelled()), [false, true, false]);
        assert!(!jobs[1].charge(1));

        assert!(newcomer.charge(100));
        assert!(!newcomer.charge(100) && newcomer.evicted.is_cancelled());
    }

    #[test]
    fn the_last_eighth_is_for_a_tenant_with_nothing_running() {
        let budget = MemoryBudget::new(800);
        let greedy = "greedy".parse().unwrap();
        let quiet = "quiet".parse().unwrap();
        let reserved: Vec<_> = std::iter::from_fn(|| budget.reserve(&greedy, 100)).collect();
        assert_eq!(reserved.len(), 7);
        assert!(budget.open(&quiet).charge(100) && !budget.open(&quiet).charge(101));
        assert!(reserved.iter().all(|job| job.charge(100) && !job.charge(1) && !job.evicted.is_cancelled()));

        drop(reserved);
        let largest = budget.reserve(&greedy, 5000).unwrap();
        assert!(largest.charge(700) && !largest.charge(1) && budget.open(&quiet).charge(100));
    }

    #[test]
    fn a_reservation_serves_one_run_after_another() {
        let budget = MemoryBudget::new(800);
        let reserved = budget.reserve(&TenantName::default(), 100).unwrap();
        let canary = reserved.lend();
        assert!(canary.charge(100) && !canary.charge(1));
        canary.close();

        let stable = reserved.lend();
        assert!(stable.charge(60));
        canary.refund(100);
        drop(canary);
        assert!(stable.charge(40) && !stable.charge(1));
        assert_eq!(budget.used(), 100);
        drop((stable, reserved));
        assert_eq!(budget.used(), 0);
    }
}
