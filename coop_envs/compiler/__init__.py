"""The only files that know Numba's or LLVM's insides."""
