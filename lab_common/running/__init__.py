"""What a script needs around its algorithm: flags, a console, a folder and threads."""
