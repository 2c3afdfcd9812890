"""A probabilistic reversal task, as an example of a task that lives outside Yoked."""
