"""Latent classes: kinds of course."""
