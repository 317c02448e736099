"""The built-in algorithms, each in a file of its own. Nothing here knows of robots."""
