"""Decoding: videos, images and image folders."""
