"""What the two workbenches share: reading data, running a script, threads and the hand-in."""
