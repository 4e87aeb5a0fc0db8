"""Exports: signed bundles of readable data, which are kept encrypted and end like any node."""
