from .solver import is_quickly_solved, known_optimum  # noqa: F401
