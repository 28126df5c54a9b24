"""What commands ask of the cluster. The answer is the same from a command's own listing as from the viewer."""
