"""Being the one process that writes in a folder."""

import _thread
import errno
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import filelock

from deapcta.core.errors import DeapctaError

NO_FLOCK = {errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP, errno.EINVAL}
LEASE_SECONDS = 20.0
RENEWALS_PER_LEASE = 20


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold the lock of a folder that exists. It is freed if the process dies."""
    with ExitStack() as held:
        try:
            try:
                # filelock's own fallback never expires if its holder died on another host.
                held.enter_context(filelock.FileLock(folder / ".lock", blocking=False, fallback_to_soft=False))
            except OSError as error:
                if error.errno not in NO_FLOCK:
                    raise
                held.enter_context(_leased(folder))
        except filelock.Timeout:
            raise DeapctaError(f"another process is running the study in {folder}") from None
        yield


@contextmanager
def _leased(folder: Path) -> Iterator[None]:
    """For a file system without flock: a file that a thread keeps touching, which others may take once that stops."""
    path, is_lost = folder / ".lock.lease", False
    first_seen = _renewed_at(path)

    def is_being_renewed() -> bool:
        return first_seen is not None and _renewed_at(path) not in (first_seen, None)

    def stop_if_taken(loss: filelock.LeaseCompromise) -> None:
        nonlocal is_lost
        if is_lost := loss.reason == "owner-changed":  # as after this process was suspended
            _thread.interrupt_main()

    lease = filelock.SoftFileLease(
        path,
        lease_duration=LEASE_SECONDS,
        heartbeat_interval=LEASE_SECONDS / RENEWALS_PER_LEASE,
        on_compromise=stop_if_taken,
    )
    with lease.acquire(timeout=1.5 * LEASE_SECONDS, cancel_check=is_being_renewed):
        try:
            yield
        finally:
            if is_lost:
                raise DeapctaError(f"another process took over the study in {folder} while this one was paused")


def _renewed_at(path: Path) -> int | None:
    with suppress(OSError):
        return path.stat().st_mtime_ns
    return None
