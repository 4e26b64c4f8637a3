"""From files, as people save them, to pixels. Start at images.py."""
