"""ARM templates, evaluated as far as they can be without Azure, and Bicep, which compiles to them."""
