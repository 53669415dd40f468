"""The benchmark. Every measurement runs in a process of its own."""
