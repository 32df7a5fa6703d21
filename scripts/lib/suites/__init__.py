"""The recipes for the outside suites that scripts/suite runs."""
