"""Shared records with no content: cost, routing, activity and deliveries."""
