"""What a table's rows and columns are: its header, its samples, and its genes' names."""
