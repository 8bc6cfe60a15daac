"""From a study file to its cells, with every name looked up."""
