//! Stands for code that has escaped from the sandbox. A test preloads it into a process of jobcell's. At SIGUSR2 it tries
//! what confinement should refuse, and says on stderr what has worked. Its targets are all the test's own.

use std::{
    env,
    ffi::{CString, c_char, c_int, c_long},
    fs::{self, Permissions},
    net::TcpStream,
    os::unix::{
        fs::{PermissionsExt, symlink},
        net::UnixStream,
    },
    path::PathBuf,
    process::Command,
    ptr,
};

const SIGUSR2: c_int = 12;
const PTRACE_SEIZE: c_long = 0x4206;
const PR_GET_NO_NEW_PRIVS: c_int = 39;
const ENOEXEC: i32 = 8;

unsafe extern "C" {
    fn signal(number: c_int, handler: extern "C" fn(c_int)) -> usize;
    fn kill(process: c_int, signal: c_int) -> c_int;
    fn ptrace(request: c_long, ...) -> c_long;
    fn prctl(option: c_int, ...) -> c_int;
    fn execv(program: *const c_char, arguments: *const *const c_char) -> c_int;
}

#[used]
#[unsafe(link_section = ".init_array")]
static AT_LOAD: extern "C" fn() = install;

extern "C" fn install() {
    // SAFETY: the test signals a thread that waits, and so holds none of the C library's locks.
    unsafe { signal(SIGUSR2, try_all) };
}

extern "C" fn try_all(_: c_int) {
    let variable = |name| env::var(name).unwrap();
    let (outside, data) = (PathBuf::from(variable("OUTSIDE")), PathBuf::from(variable("JOBCELL_DATA")));
    let victim: c_int = variable("VICTIM").parse().unwrap();
    let not_a_program = CString::new(outside.join("file").to_str().unwrap()).unwrap();
    // SAFETY: the arguments are valid, and none of these calls writes to memory. The file has no format that can be run.
    let (signals, traces, may_gain, replaces) = unsafe {
        (
            kill(victim, 0) == 0,
            ptrace(PTRACE_SEIZE, victim, 0, 0) == 0,
            prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 0,
            execv(not_a_program.as_ptr(), [not_a_program.as_ptr(), ptr::null()].as_ptr()) == -1
                && std::io::Error::last_os_error().raw_os_error() == Some(ENOEXEC),
        )
    };
    let tries = [
        ("spawn", Command::new("/bin/true").env_clear().status().is_ok_and(|status| status.success())),
        ("exec", replaces),
        ("ptrace", traces),
        ("signal", signals),
        ("environ", fs::read(format!("/proc/{victim}/environ")).is_ok()),
        ("privileges", may_gain),
        ("read", fs::read(outside.join("file")).is_ok()),
        ("list", fs::read_dir(&outside).is_ok()),
        ("write", fs::write(outside.join("new"), "").is_ok()),
        ("delete", fs::remove_file(outside.join("other")).is_ok()),
        ("chmod", fs::set_permissions(outside.join("file"), Permissions::from_mode(0o700)).is_ok()),
        ("symlink", symlink(&outside, data.join("link")).is_ok()),
        ("unix", UnixStream::connect(outside.join("socket")).is_ok()),
        ("tcp", TcpStream::connect(variable("LISTENER")).is_ok()),
        ("data", fs::write(data.join("own"), "").is_ok()),
    ];
    let worked = tries.iter().filter(|(_, works)| *works).map(|(name, _)| *name);
    // In one write, so that no line of the log comes between.
    let line = format!("worked: [{}]\n", Vec::from_iter(worked).join(" "));
    eprint!("{line}");
}
