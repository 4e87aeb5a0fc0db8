"""The pages for running a tenant: health, storage, the reconciler, places, users and exports."""
