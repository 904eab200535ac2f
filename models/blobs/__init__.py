"""The blob model of Larlus, Verbeek and Jurie."""
