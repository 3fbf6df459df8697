"""Pure functions that decide what runs: steps from a graph, loops from a layout."""
