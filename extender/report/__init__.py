"""What the commands and pages show. It takes a State and gives data."""
