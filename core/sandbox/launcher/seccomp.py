"""The system call filter: what is refused outright, and what is put to the broker."""

import ctypes
import errno
import struct
from _socket import AF_INET, AF_INET6, AF_NETLINK, AF_UNIX, IPPROTO_TCP, SOCK_SEQPACKET, SOCK_STREAM

from .kernel import ARM, AT_FDCWD, NUMBERS, call

ALLOW, ASK, FAIL = 0x7FFF0000, 0x7FC00000, 0x50000
MISSING, REFUSE, UNSUPPORTED = FAIL | errno.ENOSYS, FAIL | errno.EPERM, FAIL | errno.EOPNOTSUPP
LOAD, AND, IF_EQUAL, IF_AT_LEAST, RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
SET_MODE_FILTER, NEW_LISTENER, WAIT_KILLABLE = 1, 8, 32
ARCHITECTURE = 0xC00000B7 if ARM else 0xC000003E
FIRST_UNKNOWN = 470  # Calls newer than these rules, and those of x32, count as missing.
ALL, SOCKET_TYPE, ACCESS_MODE, IOCTL_WRITE_FAMILY = 0xFFFFFFFF, 0xF, 3, 0x4000FF00
O_RDWR, MSG_FASTOPEN, F_SETOWN, F_SETOWN_EX, FIOSETOWN, SIOCSPGRP = 2, 0x20000000, 8, 15, 0x8901, 0x8902

# The calls, the action, and conditions of (argument, mask, value). The first match wins; none means allow.
Rule = tuple[str, int, list[tuple[int, int, int]]]

# Ways out that no namespace closes: key rings, the kernel's log, other socket families such as vsock.
ALWAYS: list[Rule] = [
    ("add_key keyctl request_key bpf io_uring_setup perf_event_open syslog userfaultfd", MISSING, []),
    *(
        ("socket socketpair", ALLOW, [(0, ALL, family)])
        for family in (AF_UNIX, AF_INET, AF_INET6, AF_NETLINK)
    ),
    ("socket socketpair", FAIL | errno.EAFNOSUPPORT, []),
]

WITHOUT_NAMESPACES: list[Rule] = [
    # A datagram names its address in memory, where no filter can look, so only connections are allowed.
    ("socket socketpair", ALLOW, [(0, ALL, AF_UNIX), (1, SOCKET_TYPE, SOCK_STREAM)]),
    ("socket socketpair", ALLOW, [(0, ALL, AF_UNIX), (1, SOCKET_TYPE, SOCK_SEQPACKET)]),
    ("socket", ALLOW, [(0, ALL, AF_NETLINK), (2, ALL, 0)]),  # getaddrinfo lists the interfaces with it.
    *(
        ("socket", ASK, [(0, ALL, family), (1, SOCKET_TYPE, SOCK_STREAM), (2, ALL, protocol)])
        for family in (AF_INET, AF_INET6)
        for protocol in (0, IPPROTO_TCP)
    ),
    ("socket socketpair", FAIL | errno.EPROTONOSUPPORT, []),
    ("bind connect", ASK, []),
    ("sendto sendmmsg", UNSUPPORTED, [(3, MSG_FASTOPEN, MSG_FASTOPEN)]),
    ("sendmsg", UNSUPPORTED, [(2, MSG_FASTOPEN, MSG_FASTOPEN)]),
    # What Landlock leaves open on files.
    ("chmod fchmod fchmodat chown fchown lchown fchownat utimensat", ASK, []),
    ("fchmodat2 file_setattr setxattrat removexattrat utime utimes futimesat", MISSING, []),
    ("setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr", UNSUPPORTED, []),
    *(
        ("ioctl", FAIL | errno.ENOTTY, [(1, IOCTL_WRITE_FAMILY, 0x40000000 | family << 8)])
        for family in b"fvX\x94"
    ),
    # These may name /dev/shm or a terminal.
    ("open", ASK, [(1, ACCESS_MODE, O_RDWR)]),
    ("openat", ASK, [(2, ACCESS_MODE, O_RDWR)]),
    ("link linkat unlink", ASK, []),
    ("unlinkat", ASK, [(0, ALL, AT_FDCWD & ALL), (2, ALL, 0)]),
    # Ways to act on other processes.
    ("prlimit64 sched_setaffinity sched_setattr sched_setparam sched_setscheduler", ALLOW, [(0, ALL, 0)]),
    ("prlimit64 sched_setaffinity sched_setattr sched_setparam sched_setscheduler", ASK, []),
    ("kill tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo setsid setpgid", ASK, []),
    ("setpriority", ASK, [(0, ALL, 0)]),
    ("fcntl", ASK, [(1, ALL, F_SETOWN)]),
    ("fcntl", REFUSE, [(1, ALL, F_SETOWN_EX)]),
    *(("ioctl", REFUSE, [(1, ALL, request)]) for request in (FIOSETOWN, SIOCSPGRP)),
    ("setpriority ioprio_set", REFUSE, []),
    ("pidfd_send_signal mq_open mq_unlink msgget msgctl msgrcv msgsnd", MISSING, []),
    ("semget semctl semop semtimedop shmget shmctl shmat", MISSING, []),
]


def install(rules: list[Rule], flags: int = 0) -> int:
    """With NEW_LISTENER, gives the descriptor on which the broker is asked."""
    program = [
        (LOAD, 0, 0, 4),
        (IF_EQUAL, 1, 0, ARCHITECTURE),
        (RETURN, 0, 0, MISSING),
        (LOAD, 0, 0, 0),
        (IF_AT_LEAST, 0, 1, FIRST_UNKNOWN),
        (RETURN, 0, 0, MISSING),
    ]
    bodies: dict[str, list[tuple[int, int, int, int]]] = {}
    for names, action, conditions in rules:
        body = [(RETURN, 0, 0, action)]
        for argument, mask, value in conditions:
            body[:0] = [(LOAD, 0, 0, 16 + 8 * argument), (AND, 0, 0, mask), (IF_EQUAL, 0, len(body), value)]
        for name in filter(NUMBERS.__contains__, names.split()):
            bodies.setdefault(name, []).extend(body)
    for name, body in bodies.items():
        program += [(IF_EQUAL, 0, len(body) + 1, NUMBERS[name]), *body, (RETURN, 0, 0, ALLOW)]
    program.append((RETURN, 0, 0, ALLOW))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in program))
    return call("seccomp", SET_MODE_FILTER, flags, struct.pack("HP", len(program), ctypes.addressof(code)))
