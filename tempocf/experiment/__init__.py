"""From a config to results: the plan, the trials, their execution and their store."""
