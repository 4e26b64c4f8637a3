"""RICA beyond the handout. The default run enters none of it."""
