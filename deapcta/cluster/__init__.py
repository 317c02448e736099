"""The `scoop` command: SCOOP with authenticated sockets, an exit status and no orphans."""
