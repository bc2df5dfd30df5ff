"""Other measures of a clustering: consensus, AU values, and the R and D indices."""
