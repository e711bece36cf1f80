"""Speed measurements. `python -m benchmarks` sets this server beside its peers; see README.md."""
