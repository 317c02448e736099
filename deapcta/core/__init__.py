"""What evolution and simulation share: genomes, outcomes, traces, randomness and errors."""
