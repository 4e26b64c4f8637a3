"""Everything beyond the handout, built on the lab. docs/design.md says what lives where."""
