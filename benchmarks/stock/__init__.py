"""Claim and finish as Django's and DRF's guides would have them written: the yardstick for one item a call."""
