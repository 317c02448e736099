"""Your own method, compared with a built-in one in one study.

python examples/own_method.py
deapcta run maze --methods cta,examples.own_method:Outskirts:power=2
"""

import numpy as np

import deapcta


class Outskirts(deapcta.Method):
    """Rewards ending far from where the group has ended, on average, so far."""

    power: float = 1.0  # a setting

    def diversity(self, group):
        centre = group.descriptors.mean(axis=0)
        self.state["centre"] = 0.9 * self.state.get("centre", centre) + 0.1 * centre  # checkpointed
        return np.linalg.norm(group.descriptors - self.state["centre"], axis=1) ** self.power


if __name__ == "__main__":
    study = deapcta.run_study("maze", "results/outskirts", methods=["cta", Outskirts()], runs=3, generations=20)
    print(deapcta.write_report(study))
