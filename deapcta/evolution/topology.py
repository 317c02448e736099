"""Making and mutating graph networks, after Mouret and Doncieux (2009)."""

from deapcta.core.graphs import MARK_LIMIT, MAX_HIDDEN, MAX_LINKS, Graph
from deapcta.core.randomness import stream
from deapcta.evolution.individuals import GraphIndividual

VALUES = (0.0, *(sign * size for size in (0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 5.0) for sign in (1, -1)))


def initGraph(
    inputs: int, outputs: int, neurons: tuple[int, int] = (10, 20), connections: tuple[int, int] = (20, 35)
) -> GraphIndividual:
    """A random graph.

    Args:
        inputs, outputs: how many it has.
        neurons, connections: the fewest and the most hidden neurons, and connections.
    """
    draws = stream()
    graph = GraphIndividual(inputs, outputs, {inputs + k: draws.choice(VALUES) for k in range(outputs)}, {})
    for _ in range(draws.choice(range(neurons[0], neurons[1] + 1))):
        _new_neuron(graph)
    for _ in range(draws.choice(range(connections[0], connections[1] + 1))):
        mutAddConnection(graph)
    return graph


def mutGraph(
    individual: Graph,
    weight: float = 0.2,
    add_connection: float = 0.15,
    remove_connection: float = 0.25,
    change_connection: float = 0.1,
    add_neuron: float = 0.025,
    remove_neuron: float = 0.025,
) -> tuple[Graph]:
    """All the mutations, by default at the paper's rates.

    Args:
        individual: a graph. It is changed in place.
        weight: the chance that each weight and bias is redrawn.
        add_connection, remove_connection, change_connection, add_neuron, remove_neuron: the chance of each
            for the whole genome.

    Returns:
        The individual, in a tuple.
    """
    mutGraphWeights(individual, weight)
    mutations = (mutAddConnection, mutRemoveConnection, mutChangeConnection, mutAddNeuron, mutRemoveNeuron)
    rates = (add_connection, remove_connection, change_connection, add_neuron, remove_neuron)
    for mutate, rate, draw in zip(mutations, rates, stream().uniforms(len(rates)).tolist(), strict=True):
        if draw < rate:
            mutate(individual)
    return (individual,)


def mutGraphWeights(individual: Graph, indpb: float = 0.2) -> tuple[Graph]:
    """Redraw weights and biases.

    Args:
        individual: a graph. It is changed in place, unless the mutation cannot apply.
        indpb: the chance for each.

    Returns:
        The individual, in a tuple.
    """
    tables: list[dict] = [individual.weights, individual.biases]
    draws = iter(stream().uniforms(sum(map(len, tables))).tolist())
    for table in tables:
        for key, draw in zip(table, draws, strict=False):
            if draw < indpb:  # and then draw / indpb is uniform too
                table[key] = VALUES[int(draw / indpb * len(VALUES))]
    return (individual,)


def mutAddConnection(individual: Graph) -> tuple[Graph]:
    """Join a source to a target that it does not yet feed.

    Args:
        individual: a graph. It is changed in place, unless the mutation cannot apply.

    Returns:
        The individual, in a tuple.
    """
    draws, sources, targets = stream(), individual.sources, individual.targets
    if len(individual.weights) < min(len(sources) * len(targets), MAX_LINKS):
        while (link := (draws.choice(sources), draws.choice(targets))) in individual.weights:
            pass
        individual.weights[link] = draws.choice(VALUES)
    return (individual,)


def mutRemoveConnection(individual: Graph) -> tuple[Graph]:
    """Delete one connection.

    Args:
        individual: a graph. It is changed in place, unless the mutation cannot apply.

    Returns:
        The individual, in a tuple.
    """
    if individual.weights:
        del individual.weights[stream().choice(list(individual.weights))]
    return (individual,)


def mutChangeConnection(individual: Graph) -> tuple[Graph]:
    """Redraw one end of one connection, unless that gives a connection that exists.

    Args:
        individual: a graph. It is changed in place, unless the mutation cannot apply.

    Returns:
        The individual, in a tuple.
    """
    if individual.weights:
        draws = stream()
        source, target = old = draws.choice(list(individual.weights))
        if draws.chance(0.5):
            source = draws.choice(individual.sources)
        else:
            target = draws.choice(individual.targets)
        if (source, target) not in individual.weights:
            individual.weights[source, target] = individual.weights.pop(old)
    return (individual,)


def mutAddNeuron(individual: Graph) -> tuple[Graph]:
    """Split a connection with a new neuron. Both halves keep its weight.

    Args:
        individual: a graph. It is changed in place, unless the mutation cannot apply.

    Returns:
        The individual, in a tuple.
    """
    weights = individual.weights
    if 0 < len(weights) < MAX_LINKS and len(individual.hidden) < MAX_HIDDEN:
        source, target = stream().choice(list(weights))
        neuron = _new_neuron(individual)
        weights[source, neuron] = weights[neuron, target] = weights.pop((source, target))
    return (individual,)


def mutRemoveNeuron(individual: Graph) -> tuple[Graph]:
    """Delete a hidden neuron and its connections.

    Args:
        individual: a graph. It is changed in place, unless the mutation cannot apply.

    Returns:
        The individual, in a tuple.
    """
    if individual.hidden:
        neuron = stream().choice(individual.hidden)
        del individual.biases[neuron]
        individual.weights = {link: weight for link, weight in individual.weights.items() if neuron not in link}
    return (individual,)


def _new_neuron(graph: Graph) -> int:
    # A random 48-bit mark needs no shared counter, and two are all but never the same.
    draws = stream()
    while (mark := draws.choice(range(graph.inputs + graph.outputs, MARK_LIMIT))) in graph.biases:
        pass
    graph.biases[mark] = draws.choice(VALUES)
    return mark
