"""Backends: where a batch of genomes is evaluated, and where its traces stay."""
