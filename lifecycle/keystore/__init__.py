"""The second database: keys, tombstones, fingerprints and the journal."""
