"""Experiments' databases of earlier releases: for each format, the SQL that leads to the next."""

EXPERIMENT_STEPS = {
    1: "ALTER TABLE steps ADD COLUMN fallback INTEGER",  # not known for the steps so far
}
