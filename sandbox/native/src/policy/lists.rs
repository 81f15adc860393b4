//! System calls by name. One that is on no list fails as if the kernel did not have it.

const FILES: &str = "
    access chdir chmod chown close close_range copy_file_range creat dup dup2 dup3 faccessat
    fadvise64 fallocate fchdir fchmod fchmodat fchown fchownat fcntl fdatasync fgetxattr flistxattr
    flock fremovexattr fsetxattr fstat fstatfs fsync ftruncate futimesat getcwd getdents getdents64
    getxattr inotify_add_watch inotify_init inotify_init1 inotify_rm_watch ioctl lchown lgetxattr
    link linkat listxattr llistxattr lremovexattr lseek lsetxattr lstat mkdir mkdirat mknod mknodat
    newfstatat open openat pipe pipe2 pread64 preadv preadv2 pwrite64 pwritev pwritev2 read
    readahead readlink readlinkat readv removexattr rename renameat renameat2 rmdir sendfile
    setxattr splice stat statfs statx symlink symlinkat sync_file_range tee truncate umask unlink
    unlinkat utime utimensat utimes write writev";

const MEMORY: &str = "
    brk get_mempolicy madvise membarrier memfd_create mincore mlock mlock2 mlockall mmap mprotect
    mremap msync munlock munlockall munmap pkey_alloc pkey_free pkey_mprotect";

const PROCESSES: &str = "
    arch_prctl capget capset clone execve execveat exit exit_group fork futex futex_waitv
    get_robust_list getcpu getegid geteuid getgid getgroups getpgid getpgrp getpid getppid
    getpriority getrandom getresgid getresuid getrlimit getrusage getsid gettid getuid ioprio_get
    pidfd_open pidfd_send_signal prctl prlimit64 rseq sched_get_priority_max sched_get_priority_min
    sched_getaffinity sched_getattr sched_getparam sched_getscheduler sched_rr_get_interval
    sched_setaffinity sched_setattr sched_setparam sched_setscheduler sched_yield seccomp
    set_robust_list set_tid_address setfsgid setfsuid setgid setgroups setpgid setpriority setregid
    setresgid setresuid setreuid setrlimit setsid setuid sysinfo times uname vfork wait4 waitid";

const SIGNALS: &str = "
    kill pause restart_syscall rt_sigaction rt_sigpending rt_sigprocmask rt_sigqueueinfo
    rt_sigreturn rt_sigsuspend rt_sigtimedwait rt_tgsigqueueinfo sigaltstack signalfd signalfd4
    tgkill tkill";

const WAITING: &str = "
    alarm clock_getres clock_gettime clock_nanosleep epoll_create epoll_create1 epoll_ctl
    epoll_pwait epoll_pwait2 epoll_wait eventfd eventfd2 getitimer gettimeofday nanosleep poll ppoll
    pselect6 select setitimer time timer_create timer_delete timer_getoverrun timer_gettime
    timer_settime timerfd_create timerfd_gettime timerfd_settime";

const SOCKETS: &str = "
    accept accept4 bind connect getpeername getsockname getsockopt listen recvfrom recvmmsg recvmsg
    sendmmsg sendmsg sendto setsockopt shutdown socket socketpair";

const FORBIDDEN: &str = "
    acct add_key bpf chroot clock_settime delete_module fanotify_init finit_module fsconfig fsmount
    fsopen fspick init_module ioperm iopl kexec_file_load kexec_load keyctl mount mount_setattr
    move_mount open_by_handle_at open_tree perf_event_open pidfd_getfd pivot_root process_vm_readv
    process_vm_writev ptrace quotactl reboot request_key setdomainname sethostname setns
    settimeofday swapoff swapon syslog umount2 unshare userfaultfd";

const UNOBSERVABLE: &str = "
    clone3 faccessat2 fchmodat2 io_uring_enter io_uring_register io_uring_setup openat2";

pub const FORKS: [&str; 3] = ["clone", "fork", "vfork"];

/// The forbidden calls that the agent itself makes.
pub const FOR_THE_AGENT: [&str; 2] = ["process_vm_readv", "ptrace"];

pub fn allowed() -> impl Iterator<Item = &'static str> {
    [FILES, MEMORY, PROCESSES, SIGNALS, WAITING, SOCKETS]
        .into_iter()
        .flat_map(str::split_whitespace)
}

/// Calls that no server has a use for. Each fails, and is an event.
pub fn forbidden() -> impl Iterator<Item = &'static str> {
    FORBIDDEN.split_whitespace()
}

/// Newer forms of watched calls. Runtimes that find them missing use the older ones.
pub fn unobservable() -> impl Iterator<Item = &'static str> {
    UNOBSERVABLE.split_whitespace()
}
