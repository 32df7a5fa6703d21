"""Support code for scripts/suite and scripts/programs."""
