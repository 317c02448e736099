"""Refusing work that cannot fit in memory, before it starts to swap."""

import psutil

from deapcta.core.errors import DeapctaError


def check_memory(needed: float, what: str) -> None:
    if needed > 1e9 and needed > (total := psutil.virtual_memory().total):
        raise DeapctaError(
            f"{what} need {needed / 1e9:.0f} GB, and this machine has {total / 1e9:.0f} GB: "
            "use fewer steps, starts, neurons or individuals"
        )
