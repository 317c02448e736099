"""Studies: methods x runs, their folder, and the workers that advance them."""
