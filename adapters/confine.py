"""What an adapter does to itself in the sandbox, before any of the model's text runs."""

import ctypes
import errno
import platform
import struct

PR_SET_DUMPABLE, PR_SET_SECCOMP, PR_SET_NO_NEW_PRIVS = 4, 22, 38
SECCOMP_MODE_FILTER = 2
ALLOW, FAIL_WITH = 0x7FFF0000, 0x00050000
LOAD_WORD, JUMP_IF_EQUAL, JUMP_IF_AT_LEAST, RETURN = 0x20, 0x15, 0x35, 0x06
NUMBER, PROCESSOR = 0, 4  # where the filter finds these facts of a call
FIRST_X32_CALL = 0x40000000

# Each processor's id, and its numbers for the calls that make memory which belongs to no process, and so would not be
# counted: shmget, msgget, semget, memfd_create and memfd_secret.
CALLS = {"x86_64": (0xC000003E, (29, 68, 64, 319, 447)), "aarch64": (0xC00000B7, (194, 186, 190, 279, 447))}

_libc = ctypes.CDLL(None, use_errno=True)


def _prctl(*arguments: int) -> None:
    if _libc.prctl(*map(ctypes.c_ulong, (*arguments, 0, 0, 0)[:5])) != 0:
        raise OSError(ctypes.get_errno(), f"prctl({arguments[0]}) failed")


def _filter() -> bytes:
    processor, denied = CALLS[platform.machine()]
    deny = (RETURN, 0, 0, FAIL_WITH | errno.EPERM)
    # An instruction is its operation, how many to skip if true and if false, and its operand.
    program = [(LOAD_WORD, 0, 0, PROCESSOR), (JUMP_IF_EQUAL, 1, 0, processor), deny]
    program += [(LOAD_WORD, 0, 0, NUMBER), (JUMP_IF_AT_LEAST, 0, 1, FIRST_X32_CALL), deny]
    for number in denied:
        program += [(JUMP_IF_EQUAL, 0, 1, number), deny]
    program.append((RETURN, 0, 0, ALLOW))
    return b"".join(struct.pack("HBBI", *instruction) for instruction in program)


def confine() -> None:
    """Holds for this process and all that it forks."""
    # No other process may then read our memory or take our descriptors, though it has our user id.
    _prctl(PR_SET_DUMPABLE, 0)
    _prctl(PR_SET_NO_NEW_PRIVS, 1)
    code = _filter()
    instructions = ctypes.create_string_buffer(code)
    header = ctypes.create_string_buffer(struct.pack("HP", len(code) // 8, ctypes.addressof(instructions)))
    _prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, ctypes.addressof(header))
