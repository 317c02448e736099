"""MAP-Elites (Mouret and Clune, 2015), on an archive from pyribs."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field, PrivateAttr

from deapcta.algorithms.variation import UniformParents
from deapcta.core.randomness import Stream
from deapcta.evolution.algorithm import Metrics, State
from deapcta.evolution.grid import cells_of, new_archive
from deapcta.evolution.group import Group, having
from deapcta.evolution.space import SearchSpace


class MapElites(UniformParents):
    """Keeps the best performer, or elite, in each cell of the space of descriptors. Logs `elites`.

    Attributes:
        cells: about how many. They form a grid for a descriptor of up to three numbers, and a centroidal
            Voronoi tessellation for a longer one.
    """

    name = "map-elites"
    cells: Annotated[int, Field(ge=1, le=1_000_000)] = 1024
    _archive: Any = PrivateAttr()

    def bind(self, space: SearchSpace) -> None:
        super().bind(space)
        self._archive = new_archive(space.descriptor_bounds, self.cells)

    def tell(self, random: Stream, state: State, group: Group) -> tuple[State, Metrics]:
        if not len(group := having(group, "descriptor")):
            return {"population": group.solutions} | state, {"elites": len(state.get("cells", ()))}
        archive, elites = self._archive, len(state.get("cells", ()))
        new = {"population": group.solutions, "performance": group.performance, "descriptors": group.descriptors}
        new["cells"] = cells_of(archive, group.descriptors)
        everyone = {name: np.concatenate([state[name], rows]) if elites else rows for name, rows in new.items()}

        # The state is the archive's only memory, so it is shown just the cells that are contested.
        is_contested = np.isin(everyone["cells"], new["cells"])
        rivals = np.flatnonzero(is_contested)
        archive.clear()
        archive.add(rivals[:, None], everyone["performance"][rivals], everyone["descriptors"][rivals])
        kept = np.concatenate([np.flatnonzero(~is_contested), archive.data("solution")[:, 0].astype(int)])
        return {name: rows[np.sort(kept)] for name, rows in everyone.items()}, {"elites": len(kept)}
