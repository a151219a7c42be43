//! The system calls that a confined process may make.

use std::collections::BTreeMap;

use libc::*;
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

/// To compute on threads, with the descriptors that it has.
#[rustfmt::skip]
const COMPUTE: &[c_long] = &[
    SYS_brk, SYS_clock_getres, SYS_clock_gettime, SYS_clock_nanosleep, SYS_close, SYS_exit, SYS_exit_group, SYS_fstat,
    SYS_futex, SYS_getcpu, SYS_getpid, SYS_getrandom, SYS_getrusage, SYS_gettid, SYS_gettimeofday, SYS_lseek,
    SYS_madvise, SYS_membarrier, SYS_mmap, SYS_mprotect, SYS_mremap, SYS_munmap, SYS_nanosleep, SYS_read, SYS_readv,
    SYS_restart_syscall, SYS_rseq, SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_sched_getaffinity,
    SYS_sched_yield, SYS_set_robust_list, SYS_sigaltstack, SYS_sysinfo, SYS_write, SYS_writev,
];

/// Landlock decides which files. It does not cover `chmod` and `chown` by path, so those are left out.
#[rustfmt::skip]
const FILES: &[c_long] = &[
    SYS_copy_file_range, SYS_dup, SYS_dup3, SYS_faccessat, SYS_faccessat2, SYS_fallocate, SYS_fchmod, SYS_fcntl,
    SYS_fdatasync, SYS_flock, SYS_fstatfs, SYS_fsync, SYS_ftruncate, SYS_getcwd, SYS_getdents64, SYS_getegid,
    SYS_geteuid, SYS_getgid, SYS_getuid, SYS_linkat, SYS_memfd_create, SYS_mkdirat, SYS_newfstatat, SYS_openat,
    SYS_openat2, SYS_pipe2, SYS_pread64, SYS_preadv, SYS_pwrite64, SYS_pwritev, SYS_readlinkat, SYS_renameat2,
    SYS_statx, SYS_uname, SYS_unlinkat, SYS_utimensat,
];

#[rustfmt::skip]
const NETWORK: &[c_long] = &[
    SYS_accept4, SYS_bind, SYS_connect, SYS_epoll_create1, SYS_epoll_ctl, SYS_epoll_pwait, SYS_eventfd2,
    SYS_getpeername, SYS_getsockname, SYS_getsockopt, SYS_listen, SYS_ppoll, SYS_recvfrom, SYS_recvmsg, SYS_sendmmsg,
    SYS_sendmsg, SYS_sendto, SYS_setsockopt, SYS_shutdown,
];

/// Older forms of those.
#[rustfmt::skip]
#[cfg(target_arch = "x86_64")]
const OF_THIS_CPU: &[c_long] = &[
    SYS_access, SYS_epoll_wait, SYS_fadvise64, SYS_link, SYS_lstat, SYS_mkdir, SYS_open, SYS_poll, SYS_readlink,
    SYS_rename, SYS_renameat, SYS_rmdir, SYS_sendfile, SYS_stat, SYS_time, SYS_unlink,
];

/// `renameat`, `sendfile` and `fadvise64`, which the crate libc does not name on every such CPU.
#[cfg(not(target_arch = "x86_64"))]
const OF_THIS_CPU: &[c_long] = &[38, 71, 223];

const PAGEMAP_SCAN: u64 = 0xc060_6610;

/// A call is allowed if any of its rules holds, or if it has none.
#[derive(Default)]
struct Allowed(BTreeMap<c_long, Vec<SeccompRule>>);

type Result<T> = std::result::Result<T, seccompiler::Error>;

pub(super) fn confine_daemon(has_unix_sockets: bool) -> std::result::Result<(), String> {
    let confine = || {
        let mut allowed = Allowed::to_compute()?;
        allowed.always(&[FILES, NETWORK, OF_THIS_CPU].concat());
        allowed.when_any(SYS_ioctl, 1, [FIONBIO as _, FIONREAD as _, TCGETS as _, PAGEMAP_SCAN])?;
        // Other programs take orders on Unix sockets, as Docker does.
        let families = [AF_INET, AF_INET6].into_iter().chain(has_unix_sockets.then_some(AF_UNIX));
        allowed.when_any(SYS_socket, 0, families.map(|family| family as u64))?;
        // A pair of datagram sockets could send to any other.
        allowed.when(SYS_socketpair, 1, SeccompCmpOp::MaskedEq(0xf), SOCK_STREAM as u64)?;
        allowed.enforce()
    };
    confine().map_err(|error| error.to_string())
}

pub(super) fn confine_compiler() -> Result<()> {
    Allowed::to_compute()?.enforce()
}

impl Allowed {
    fn to_compute() -> Result<Self> {
        let mut allowed = Self::default();
        allowed.always(COMPUTE);
        allowed.when(
            SYS_clone,
            0,
            SeccompCmpOp::MaskedEq((CLONE_THREAD | CLONE_NEWNET | CLONE_NEWNS) as u64),
            CLONE_THREAD as u64,
        )?;
        allowed.when_any(SYS_prctl, 0, [PR_SET_NAME, PR_GET_NAME].map(|option| option as u64))?;
        // These name a process, which must be this one.
        allowed.when_any(SYS_tgkill, 0, [std::process::id().into()])?;
        allowed.when_any(SYS_prlimit64, 0, [0])?;
        Ok(allowed)
    }

    fn always(&mut self, calls: &[c_long]) {
        self.0.extend(calls.iter().map(|&call| (call, Vec::new())));
    }

    fn when(&mut self, call: c_long, argument: u8, test: SeccompCmpOp, value: u64) -> Result<()> {
        let condition = SeccompCondition::new(argument, SeccompCmpArgLen::Dword, test, value)?;
        self.0.entry(call).or_default().push(SeccompRule::new(vec![condition])?);
        Ok(())
    }

    fn when_any(&mut self, call: c_long, argument: u8, values: impl IntoIterator<Item = u64>) -> Result<()> {
        values.into_iter().try_for_each(|value| self.when(call, argument, SeccompCmpOp::Eq, value))
    }

    /// Any other call fails as it would on a kernel that lacks it. So a newer C library falls back to an older call, as
    /// from `clone3`, whose flags a filter cannot read.
    fn enforce(self) -> Result<()> {
        let (refuse, cpu) = (SeccompAction::Errno(ENOSYS as u32), std::env::consts::ARCH.try_into()?);
        let filter: BpfProgram = SeccompFilter::new(self.0, refuse, SeccompAction::Allow, cpu)?.try_into()?;
        seccompiler::apply_filter_all_threads(&filter)
    }
}
