"""Knowledge graphs: their names, their storage and the SPARQL that is run on them."""
