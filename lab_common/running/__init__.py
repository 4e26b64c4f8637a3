"""What a script needs around its algorithm: a console, a folder, a log, and what goes in them."""
