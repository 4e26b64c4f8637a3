"""What both labs' check.py share. Start reading at command_line.py."""
