from .shipped import load_partner, sets_for  # noqa: F401
