"""Everything with side effects: the command line, simulators, runs and figures."""
