"""Messages, transport, and video in and out. Knows no algorithm."""
