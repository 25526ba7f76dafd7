"""Partners for two-player Follow the Leader that keep to a code and to habits.

A follower ranks its steps by its habits (`steps.py`), and its code's family says which of them each
word names (`families.py`). One compiled program plays any code (`written.py`), whether it was
written by hand or drawn from a seed (`generated.py`). Partners that ship play by these files, so
they must never change what they play.
"""

from .generated import Generated
from .written import Habits, Written

__all__ = ["Generated", "Habits", "Written"]
