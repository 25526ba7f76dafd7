from .packing import pack, pack_wins, unpack, unpack_wins  # noqa: F401
