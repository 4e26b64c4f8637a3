"""Timings. They are run by `make bench`, never by the tests."""
