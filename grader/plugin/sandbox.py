"""Confinement by the Linux kernel: Landlock for files, seccomp for everything else, and resource limits.

The zygote prepares a `Sandbox` once. Each worker enters it before it runs a line of the student's.
"""

import ctypes
import errno
import fcntl
import os
import resource
import signal
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import landlockpy
from landlockpy import AccessFS, Ruleset

from grader.plugin.wire import Load
from grader.plugin.zygote import PR_SET_PDEATHSIG

NOBODY = 65534
MAX_OPEN_FILES = 64

_READ = AccessFS.READ_FILE | AccessFS.READ_DIR
_WRITE = AccessFS.WRITE_FILE | AccessFS.TRUNCATE
_SCRATCH = _READ | _WRITE | AccessFS.MAKE_REG | AccessFS.MAKE_DIR | AccessFS.REMOVE_FILE | AccessFS.REMOVE_DIR
_SYSTEM = ["/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/etc/ld.so.cache", "/etc/localtime"]
_SYSTEM += ["/usr/share/zoneinfo", "/usr/share/fonts", "/dev/urandom", "/dev/zero"]
_OURS = ["grader", "reference", "conjugate_grader*", "*conjugate_grader*.pth"]

# Any other call fails. Absent on purpose: sockets, fork and exec, signals to others, ptrace, shared memory, links,
# and the calls that change a file's mode, owner or times, which Landlock does not govern.
_ALLOWED = """
    read readv pread64 write writev pwrite64 lseek close dup dup2 dup3 pipe pipe2 ftruncate fsync fdatasync
    stat lstat fstat newfstatat statx statfs fstatfs access faccessat faccessat2 readlink readlinkat getdents64
    getcwd chdir fchdir mkdir mkdirat rmdir unlink unlinkat rename renameat renameat2
    brk mmap munmap mremap mprotect madvise mbind msync membarrier
    futex set_robust_list rseq set_tid_address sched_yield sched_getaffinity getcpu exit exit_group
    rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack alarm setitimer getitimer pause restart_syscall
    poll ppoll select pselect6 epoll_create1 epoll_ctl epoll_wait epoll_pwait nanosleep clock_nanosleep
    clock_gettime clock_getres gettimeofday time times getrusage getrlimit getrandom uname sysinfo
    getpid getppid gettid getuid geteuid getgid getegid
"""
_CLONE_THREAD = 0x10000
_PR_SET_SECCOMP, _PR_SET_NO_NEW_PRIVS, _SECCOMP_MODE_FILTER = 22, 38, 2


def unavailable() -> str | None:
    """Why this machine cannot confine a submission, if it cannot."""
    if not landlockpy.supported():
        return "this kernel does not offer Landlock (Linux 5.13 or later, with Landlock switched on)"
    return None if _seccomp() else "the libseccomp library is not installed"


class _Program(ctypes.Structure):
    _fields_ = (("length", ctypes.c_ushort), ("instructions", ctypes.c_char_p))


class Sandbox:
    def __init__(self, *, scratch: str, hidden: Sequence[str], demote: bool) -> None:
        """With `demote`, workers run as nobody, and use whichever of the kernel's means are to be had as well."""
        self.demote = demote
        self.prctl = ctypes.CDLL(None, use_errno=True).prctl
        self.program = None if demote and not _seccomp() else _filter()
        self.environment: Ruleset | None = None
        if demote and not landlockpy.supported():
            return
        places = [*sys.path, f"{sys.prefix}/lib", f"{sys.base_prefix}/lib", *_SYSTEM]
        roots = {Path(place).resolve() for place in places if Path(place).exists()}
        self.roots = [(root, _READ if root.is_dir() else AccessFS.READ_FILE) for root in _outermost(roots)]
        # Any copy of this package is secret, whichever interpreter it was installed for.
        folders = [*map(Path, sys.path), *(found for root in roots for found in root.glob("python*/*-packages"))]
        secrets = {found.resolve() for folder in folders for name in _OURS for found in folder.glob(name)}
        secrets |= {Path(path).resolve() for path in hidden}
        self.environment = _ruleset(
            [rule for root in roots for rule in _around(root, secrets)] + [(Path(scratch), _SCRATCH)]
        )

    def enter(self, request: Load) -> None:
        in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        limits = {
            resource.RLIMIT_AS: in_use + (request.memory_mb << 20),
            resource.RLIMIT_FSIZE: request.scratch_mb << 20,
            resource.RLIMIT_NOFILE: MAX_OPEN_FILES,
            resource.RLIMIT_CORE: 0,
        }
        if self.demote:
            for path in [Path(request.folder), *Path(request.folder).rglob("*")]:
                os.chown(path, NOBODY, NOBODY)
            limits[resource.RLIMIT_NPROC] = 64
        for kind, limit in limits.items():
            ceiling = resource.getrlimit(kind)[1]
            resource.setrlimit(kind, (limit if ceiling == resource.RLIM_INFINITY else min(limit, ceiling),) * 2)
        if self.environment:
            # Rulesets intersect. The shared one leaves out the secrets, and this short one the other students.
            with _ruleset([*self.roots, (Path(request.folder), _SCRATCH)]) as own:
                own.restrict()
            self.environment.restrict()
            self.environment.close()
        if self.demote:
            os.setgroups([])
            os.setgid(NOBODY)
            os.setuid(NOBODY)
            self._control(PR_SET_PDEATHSIG, signal.SIGKILL)  # a change of user clears it
            for library in filter(None, [os.__file__, sys.modules["numpy"].__file__]):
                Path(library).open("rb").close()  # a Python that nobody cannot read is our fault, not the student's
        self._control(_PR_SET_NO_NEW_PRIVS, 1)
        if self.program:
            program = _Program(len(self.program) // 8, self.program)
            self._control(_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, ctypes.addressof(program))

    def _control(self, option: int, first: int, second: int = 0) -> None:
        if self.prctl(option, *map(ctypes.c_ulong, (first, second, 0, 0))):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def _outermost(paths: set[Path]) -> list[Path]:
    return [path for path in paths if paths.isdisjoint(path.parents)]


def _around(path: Path, secrets: set[Path]) -> Iterator[tuple[Path, AccessFS]]:
    """Rules that cover the path except for the secrets inside it. Landlock can only allow, so we go round them."""
    if path in secrets:
        return
    if not any(path in secret.parents for secret in secrets):
        yield path, _READ if path.is_dir() else AccessFS.READ_FILE
        return
    yield path, AccessFS.READ_DIR  # imports need the listing
    for child in path.iterdir():
        # A rule on a link would be a rule on its target, which may be a secret or hold one.
        target = child.resolve()
        tainted = child.is_symlink() and any(s in target.parents or target in s.parents for s in secrets)
        if os.access(target, os.R_OK) and not tainted:
            yield from _around(target, secrets)


def _ruleset(rules: list[tuple[Path, AccessFS]]) -> Ruleset:
    ruleset = Ruleset()
    for path, access in [*rules, (Path(os.devnull), AccessFS.READ_FILE | _WRITE)]:
        ruleset.allow_path(path, access)
    return ruleset


def _seccomp() -> Any:
    try:
        import pyseccomp
    except (RuntimeError, OSError):  # it looks for libseccomp as it is imported
        return None
    return pyseccomp


def _filter() -> bytes:
    """Compiled once, since compiling takes longer than grading a student."""
    seccomp = _seccomp()
    rules = seccomp.SyscallFilter(seccomp.ERRNO(errno.EACCES))

    def allow(call: str, *conditions: Any) -> None:
        if seccomp.resolve_syscall(seccomp.Arch.NATIVE, call) != -1:
            rules.add_rule(seccomp.ALLOW, call, *conditions)

    for call in _ALLOWED.split():
        allow(call)
    for call, flags in (("open", 1), ("openat", 2)):
        # Before Linux 6.2, Landlock lets O_RDONLY | O_TRUNC empty any file that may be read.
        for mask, value in ((os.O_TRUNC, 0), (os.O_ACCMODE, os.O_WRONLY), (os.O_ACCMODE, os.O_RDWR)):
            allow(call, seccomp.Arg(flags, seccomp.MASKED_EQ, mask, value))
    for command in (fcntl.F_DUPFD, fcntl.F_DUPFD_CLOEXEC, fcntl.F_GETFD, fcntl.F_SETFD, fcntl.F_GETFL, fcntl.F_SETFL):
        allow("fcntl", seccomp.Arg(1, seccomp.EQ, command))
    allow("prlimit64", seccomp.Arg(2, seccomp.EQ, 0))  # to read a limit, not to set one
    allow("clone", seccomp.Arg(0, seccomp.MASKED_EQ, _CLONE_THREAD, _CLONE_THREAD))
    rules.add_rule(seccomp.ERRNO(errno.ENOSYS), "clone3")  # its flags cannot be seen, so libc is sent back to clone
    with tempfile.TemporaryFile() as file:
        rules.export_bpf(file)
        file.seek(0)
        return file.read()
