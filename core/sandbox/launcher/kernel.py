"""System calls that Python does not wrap."""

import ctypes
import os
import struct

libc = ctypes.CDLL(None, use_errno=True)
libc.syscall.restype = ctypes.c_long

AT_FDCWD, AT_EMPTY_PATH = -100, 0x1000
SIGHUP, SIGINT, SIGKILL, SIGTERM, SIGXFSZ = 1, 2, 9, 15, 25
SIG_DFL, SIG_IGN = ctypes.c_void_p(0), ctypes.c_void_p(1)
PR_SET_PDEATHSIG, PR_SET_DUMPABLE, PR_SET_CHILD_SUBREAPER, PR_SET_NO_NEW_PRIVS = 1, 4, 36, 38
ARM = os.uname().machine == "aarch64"

# name=x86_64,aarch64. One number holds for both; "-" marks a call that aarch64 never had.
_TABLE = """
add_key=248,217 bind=49,200 bpf=321,280 capset=126,91 chmod=90,- chown=92,- connect=42,203 fchmod=91,52
fchmodat=268,53 fchmodat2=452 fchown=93,55 fchownat=260,54 fcntl=72,25 file_setattr=469 fremovexattr=199,16
fsetxattr=190,7 futimesat=261,- io_uring_setup=425 ioctl=16,29 ioprio_set=251,30 keyctl=250,219 kill=62,129
landlock_add_rule=445 landlock_create_ruleset=444 landlock_restrict_self=446 lchown=94,- link=86,-
linkat=265,37 lremovexattr=198,15 lsetxattr=189,6 mount=165,40 mount_setattr=442 move_mount=429
mq_open=240,180 mq_unlink=241,181 msgctl=71,187 msgget=68,186 msgrcv=70,188 msgsnd=69,189 open=2,-
open_tree=428 openat=257,56 perf_event_open=298,241 pidfd_getfd=438 pidfd_open=434 pidfd_send_signal=424
pivot_root=155,41 prctl=157,167 prlimit64=302,261 removexattr=197,14 removexattrat=466 request_key=249,218
rt_sigqueueinfo=129,138 rt_tgsigqueueinfo=297,240 sched_setaffinity=203,122 sched_setattr=314,274
sched_setparam=142,118 sched_setscheduler=144,119 seccomp=317,277 semctl=66,191 semget=64,190 semop=65,193
semtimedop=220,192 sendmmsg=307,269 sendmsg=46,211 sendto=44,206 setpgid=109,154 setpriority=141,140
setsid=112,157 setxattr=188,5 setxattrat=463 shmat=30,196 shmctl=31,195 shmget=29,194 socket=41,198
socketpair=53,199 syslog=103,116 tgkill=234,131 tkill=200,130 umount2=166,39 unlink=87,- unlinkat=263,35
unshare=272,97 userfaultfd=323,282 utime=132,- utimensat=280,88 utimes=235,-
"""
NUMBERS = {
    name: int(number)
    for name, numbers in (entry.split("=") for entry in _TABLE.split())
    if (number := numbers.split(",")[-1 if ARM else 0]) != "-"
}


def call(name: str, *arguments: object) -> int:
    """Strings and bytes go in as pointers, and arguments left out are zero. A failure raises OSError."""
    words = map(_word, (NUMBERS[name], *arguments, *[0] * (6 - len(arguments))))
    result: int = libc.syscall(*words)
    if result < 0:
        subject = " ".join([name, *(value for value in arguments if isinstance(value, str))])
        raise OSError(ctypes.get_errno(), f"{subject}: {os.strerror(ctypes.get_errno())}")
    return result


def _word(value: object) -> object:
    if isinstance(value, int):
        return ctypes.c_long(value)
    return os.fsencode(value) if isinstance(value, str) else value


def drop_privileges() -> None:
    """With no_new_privs set, not even root gets a capability back from exec."""
    call("prctl", PR_SET_NO_NEW_PRIVS, 1)
    call("capset", struct.pack("Ii", 0x20080522, 0), bytes(24))


def read(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:
        return file.readall()


def write(path: str, text: str) -> None:
    with open(path, "wb", buffering=0) as file:
        file.write(text.encode())
