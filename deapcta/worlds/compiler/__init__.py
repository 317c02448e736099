"""From a `World` in plain Python to code that a kernel can call, with the same bits on every machine."""
