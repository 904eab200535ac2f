"""Starting, feeding, watching and ending the nodes' processes."""
