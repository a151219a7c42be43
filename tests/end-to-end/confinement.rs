//! What the kernel refuses to jobcell's processes, tried from inside them by `tests/preloads/escaped.rs`.

use std::{
    fs,
    net::TcpListener,
    os::unix::{fs::PermissionsExt, net::UnixListener, process::CommandExt},
    process::{Command, Stdio},
};

use jobcell_test_support::{Process, Signal, preload, wait_for, wait_until};
use rustix::process::{Pid, kill_process};
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

use crate::site::{BINARY, Running, Site, assert_contains, puppet};

const EVERYTHING: &str =
    "spawn exec ptrace signal environ privileges read list write delete chmod symlink unix tcp data";

const LANDLOCK: i64 = libc::SYS_landlock_create_ruleset;

/// What the escaped code aims at.
struct Targets {
    victim: Process,
    listener: TcpListener,
    _socket: UnixListener,
}

impl Targets {
    fn new(site: &Site) -> Self {
        let outside = site.path().join("outside");
        [&outside, &site.path().join("data")].iter().for_each(|folder| fs::create_dir_all(folder).unwrap());
        for name in ["outside/file", "outside/other"] {
            fs::set_permissions(site.write(name, "private"), fs::Permissions::from_mode(0o700)).unwrap();
        }
        // Where Yama is on, a process can be traced by one that is no ancestor only if it says so.
        let mut sleep = Command::new("sleep");
        // SAFETY: between fork and exec the closure makes one system call.
        unsafe {
            sleep
                .arg("600")
                .pre_exec(|| rustix::process::set_ptracer(rustix::process::PTracer::Any).or(Ok(())))
        };
        Self {
            victim: Process::spawn(&mut sleep),
            listener: TcpListener::bind("127.0.0.1:0").unwrap(),
            _socket: UnixListener::bind(outside.join("socket")).unwrap(),
        }
    }

    fn command(&self, site: &Site, arguments: &[&str]) -> Command {
        let mut command = site.command(BINARY, arguments);
        command.env("LD_PRELOAD", preload("escaped")).env("OUTSIDE", site.path().join("outside"));
        command.env("VICTIM", self.victim.0.id().to_string());
        command.env("LISTENER", self.listener.local_addr().unwrap().to_string());
        command
    }
}

/// The command sees a kernel that lacks these system calls.
fn without<'a>(calls: &[i64], command: &'a mut Command) -> &'a mut Command {
    let (calls, lacks) =
        (calls.iter().map(|&call| (call, vec![])), SeccompAction::Errno(libc::ENOSYS as u32));
    let cpu = std::env::consts::ARCH.try_into().unwrap();
    let filter: BpfProgram =
        SeccompFilter::new(calls.collect(), SeccompAction::Allow, lacks, cpu).unwrap().try_into().unwrap();
    // SAFETY: between fork and exec the closure makes two system calls.
    unsafe { command.pre_exec(move || seccompiler::apply_filter(&filter).map_err(std::io::Error::other)) }
}

fn pid(number: u32) -> Pid {
    Pid::from_raw(number.cast_signed()).unwrap()
}

/// Each thread's id and name.
fn threads(process: &Running) -> Vec<(u32, String)> {
    let tasks = fs::read_dir(format!("/proc/{}/task", process.process.0.id())).unwrap().flatten();
    let describe = |task: fs::DirEntry| {
        Some((task.file_name().to_str()?.parse().ok()?, fs::read_to_string(task.path().join("comm")).ok()?))
    };
    tasks.filter_map(describe).collect()
}

/// A signal for a thread's id goes to that thread.
fn what_works(process: &Running, thread: u32) -> String {
    let before = process.log().matches("worked: [").count();
    kill_process(pid(thread), Signal::USR2).unwrap();
    wait_for("the escaped code's report", || {
        Some(process.log().split("worked: [").nth(before + 1)?.split_once(']')?.0.to_owned())
    })
}

fn children(parent: u32) -> Vec<u32> {
    let listed = fs::read_to_string(format!("/proc/{parent}/task/{parent}/children")).unwrap();
    listed.split_whitespace().map(|number| number.parse().unwrap()).collect()
}

fn confinement_finding(site: &Site) -> serde_json::Value {
    let is_it = |finding: &serde_json::Value| finding["check"] == "confinement";
    wait_for("the daemon to be listed", || site.json_lines(&["doctor"]).into_iter().find(is_it))
}

#[test]
fn every_thread_of_the_daemon_has_only_the_network_and_its_data_directory() {
    let site = Site::new();
    let targets = Targets::new(&site);
    let daemon = site.spawn(&mut targets.command(&site, &["serve"]));
    site.deploy_puppet("work", &["--data", "elsewhere"]);
    assert_eq!(site.ok(&["enqueue", "work", "compiled", "--wait"]), "compiled");

    for name in ["jobcell", "log", "guest"] {
        let (thread, _) = threads(&daemon).into_iter().find(|(_, it)| it.starts_with(name)).expect(name);
        assert_eq!(what_works(&daemon, thread), "tcp data", "on the thread {name}");
    }
    assert!(!daemon.log().contains("runs without"));
    assert_eq!(confinement_finding(&site)["level"], "ok");
    assert_eq!(site.json(&["daemons"])["confinement"], serde_json::json!(["seccomp", "landlock"]));
}

#[test]
fn without_confinement_all_of_that_works_and_doctor_warns() {
    let site = Site::new();
    let targets = Targets::new(&site);
    let daemon = site.spawn(&mut targets.command(&site, &["serve", "--unconfined"]));
    daemon.wait_for_log("listening");
    assert_eq!(what_works(&daemon, daemon.process.0.id()), EVERYTHING);
    let finding = confinement_finding(&site);
    assert_eq!(finding["level"], "warning");
    assert_contains(&finding.to_string(), &["without seccomp and landlock", "--unconfined"]);
}

#[test]
fn a_kernel_that_lacks_one_mechanism_gives_one_warning_and_the_other_holds() {
    for (call, lacking, works) in [
        (LANDLOCK, "landlock", "environ read list write delete tcp data"),
        (libc::SYS_seccomp, "seccomp", "chmod tcp data"),
    ] {
        let site = Site::new();
        let targets = Targets::new(&site);
        let daemon = site.spawn(without(&[call], &mut targets.command(&site, &["serve"])));
        site.deploy_puppet("work", &["--data", "elsewhere"]);
        assert_eq!(site.ok(&["enqueue", "work", "still", "--wait"]), "still");
        // Landlock covers Unix sockets and signals only on newer kernels.
        let is_left_to_seccomp = |name: &&str| lacking == "seccomp" && ["unix", "signal"].contains(name);
        let worked = what_works(&daemon, daemon.process.0.id());
        assert_eq!(
            Vec::from_iter(worked.split(' ').filter(|name| !is_left_to_seccomp(name))).join(" "),
            works
        );
        assert_eq!(daemon.log().matches(&format!("runs without {lacking} (")).count(), 1, "{}", daemon.log());
        assert!(
            confinement_finding(&site)["message"].as_str().unwrap().ends_with(&format!("without {lacking}"))
        );
    }
}

#[test]
fn the_compiler_has_no_network_and_no_files() {
    for (lacking, works) in
        [(&[][..], ""), (&[LANDLOCK, libc::SYS_seccomp], &*EVERYTHING.replace(" privileges", ""))]
    {
        let site = Site::on(None);
        let targets = Targets::new(&site);
        let mut command = targets.command(&site, &["compile", "reserved:60"]);
        let compiler = site.spawn(without(lacking, command.stdin(Stdio::piped())));
        let number = compiler.process.0.id();
        wait_until("it to wait for its input", || {
            fs::read_to_string(format!("/proc/{number}/wchan")).unwrap().contains("pipe")
        });
        assert_eq!(what_works(&compiler, number), works);
    }
}

#[test]
fn the_private_redis_cannot_be_made_to_write_elsewhere_or_to_load_code() {
    let site = Site::on(None);
    let targets = Targets::new(&site);
    let daemon = site.spawn(&mut targets.command(&site, &["serve"]));
    daemon.wait_for_log("listening");
    let url = format!("redis+unix://{}", site.path().join("data/redis/socket").display());
    let mut connection = redis::Client::open(url).unwrap().get_connection().unwrap();
    let refusal = redis::cmd("MODULE").arg("LIST").exec(&mut connection).unwrap_err();
    assert_contains(&refusal.to_string(), &["unknown command"]);

    let [redis] = children(children(daemon.process.0.id())[0])[..] else {
        panic!("the launcher has one child")
    };
    kill_process(pid(redis), Signal::USR2).unwrap();
    let log = wait_for("the escaped code's report", || {
        String::from_utf8(site.read("data/redis/redis.log")).ok().filter(|log| log.contains("worked: ["))
    });
    let worked = Vec::from_iter(log.split("worked: [").nth(1).unwrap().split([' ', ']']));
    assert!(worked.contains(&"read"), "{log}");
    for refused in ["write", "delete", "symlink", "data", "ptrace", "privileges"] {
        assert!(!worked.contains(&refused), "{log}");
    }
}

#[test]
fn the_launcher_outlasts_sigterm_and_its_death_stops_the_daemon() {
    let site = Site::new();
    let mut daemon = site.serve(&[]);
    let launcher = pid(children(daemon.process.0.id())[0]);
    let token = site.line(&["token", "create", "--scope", "admin"]);
    let deploy =
        |file: &str, job_type| site.run_as(&daemon, &token, &["deploy", file, "--type", job_type]).ok();
    deploy(&puppet(), "first");
    kill_process(launcher, Signal::TERM).unwrap();
    deploy(&crate::site::files_guest(), "second");

    let id = site.enqueue("first", "sleep 3000");
    site.wait_for_state(&id, "claimed");
    kill_process(launcher, Signal::KILL).unwrap();
    assert_contains(&daemon.finish().refused(), &["the launcher has exited", "start the daemon again"]);
    assert_eq!(site.job(&id)["state"], "done");
}

#[test]
fn names_are_looked_up_after_the_files_for_that_have_been_replaced() {
    let site = Site::new();
    let server = jobcell_test_support::HttpMock::start(|_, _| ("200 OK", "found".into()));
    let origin = server.url().replace("127.0.0.1", "renamed.test");
    site.deploy_puppet("work", &["--allow-http", &origin]);
    site.write("nsswitch.conf", "hosts: files\n");
    let script = r#"cp /etc/ssl/certs/ca-certificates.crt . && mount -t tmpfs none /etc && cp nsswitch.conf /etc &&
        touch /etc/hosts && SSL_CERT_FILE=ca-certificates.crt exec "$0" serve"#;
    let daemon =
        site.spawn(&mut site.command("unshare", &["--map-root-user", "--mount", "sh", "-c", script, BINARY]));
    daemon.wait_for_log("listening");

    let etc = format!("/proc/{}/root/etc", daemon.process.0.id());
    fs::write(format!("{etc}/hosts.new"), "127.0.0.1 renamed.test\n").unwrap();
    fs::rename(format!("{etc}/hosts.new"), format!("{etc}/hosts")).unwrap();
    assert_contains(&site.ok(&["enqueue", "work", &format!("steps GET {origin}/"), "--wait"]), &["found"]);
}

#[test]
fn a_redis_on_a_unix_socket_is_found_again_when_its_folder_has_been_made_anew() {
    let folders = tempfile::tempdir().unwrap();
    let (folder, socket) = (folders.path().join("run"), folders.path().join("run/socket"));
    let start = || {
        fs::create_dir(&folder).unwrap();
        let mut redis = Command::new("redis-server");
        redis.args(["--port", "0", "--appendonly", "yes", "--unixsocket"]).arg(&socket);
        let redis = Process::spawn(redis.current_dir(&folders).stdout(Stdio::null()));
        wait_until("Redis to listen", || socket.exists());
        redis
    };
    let (redis, site) = (start(), Site::at(&format!("redis+unix://{}", socket.display())));
    site.deploy_puppet("work", &[]);
    let _daemon = site.serve(&[]);
    drop(redis);
    fs::remove_dir_all(&folder).unwrap();
    let _redis = start();
    site.wait_for_state(&site.enqueue("work", ""), "done");
}
