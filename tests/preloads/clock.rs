//! Moves a process's time of day by the seconds in the file that `CLOCK_OFFSET` names, which can change while it runs.
//! libfaketime would do that too, but cannot be loaded beside Redis's allocator.

use std::{
    env,
    ffi::{c_char, c_int, c_void},
    fs::File,
    os::fd::AsRawFd,
    ptr,
    sync::{
        OnceLock,
        atomic::{AtomicI64, Ordering},
    },
};

const CLOCK_REALTIME: c_int = 0;
const PROT_READ: c_int = 1;
const MAP_SHARED: c_int = 1;
const RTLD_NEXT: isize = -1;
const SYS_CLOCK_GETTIME: i64 = if cfg!(target_arch = "x86_64") { 228 } else { 113 };

/// Seconds, and their fraction.
type Time = [i64; 2];
type ReadClock = extern "C" fn(c_int, &mut Time) -> c_int;

unsafe extern "C" {
    fn mmap(
        at: *mut c_void,
        length: usize,
        access: c_int,
        flags: c_int,
        file: c_int,
        from: i64,
    ) -> &'static AtomicI64;
    fn dlsym(library: isize, name: *const c_char) -> Option<ReadClock>;
    fn syscall(number: i64, ...) -> i64;
}

static LOADED: OnceLock<(ReadClock, &AtomicI64)> = OnceLock::new();

#[used]
#[unsafe(link_section = ".init_array")]
static AT_LOAD: extern "C" fn() = load;

extern "C" fn load() {
    let file = File::open(env::var_os("CLOCK_OFFSET").unwrap()).unwrap();
    // SAFETY: the symbol has that type. The file has eight bytes, and its mapping is never removed.
    LOADED.get_or_init(|| unsafe {
        let offset = mmap(ptr::null_mut(), 8, PROT_READ, MAP_SHARED, file.as_raw_fd(), 0);
        (dlsym(RTLD_NEXT, c"clock_gettime".as_ptr()).unwrap(), offset)
    });
}

#[unsafe(no_mangle)]
extern "C" fn clock_gettime(clock: c_int, time: &mut Time) -> c_int {
    let Some((read_clock, offset)) = LOADED.get() else {
        // SAFETY: the call writes one `Time`.
        return unsafe { syscall(SYS_CLOCK_GETTIME, clock, ptr::from_mut(time)) } as c_int;
    };
    let status = read_clock(clock, time);
    time[0] += if clock == CLOCK_REALTIME { offset.load(Ordering::Relaxed) } else { 0 };
    status
}

#[unsafe(no_mangle)]
extern "C" fn gettimeofday(time: &mut Time, _zone: *mut c_void) -> c_int {
    let status = clock_gettime(CLOCK_REALTIME, time);
    time[1] /= 1000;
    status
}

#[unsafe(no_mangle)]
extern "C" fn time(copy: Option<&mut i64>) -> i64 {
    let mut now = Time::default();
    clock_gettime(CLOCK_REALTIME, &mut now);
    copy.into_iter().for_each(|copy| *copy = now[0]);
    now[0]
}
