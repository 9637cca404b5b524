"""A fit as users read it: one table, one set of plots and one wording."""
