"""From the scores of a run to what people read: tables, figures, the page and the claims."""
