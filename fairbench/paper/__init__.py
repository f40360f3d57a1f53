"""Reproducing Bechavod and Ligett 2017."""
