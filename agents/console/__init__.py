"""Progress, figures, typed values such as 4M, and missing extras."""
