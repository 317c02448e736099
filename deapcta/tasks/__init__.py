"""Tasks: the format that describes an arena, a robot and its rules."""
