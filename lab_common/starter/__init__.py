"""The labs with their answers removed, which `hand_in --starter` writes."""
