#!/usr/bin/env python
from workqueues.server.cli import main

if __name__ == "__main__":
    main()
