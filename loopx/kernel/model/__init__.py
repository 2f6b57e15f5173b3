"""Values, stored records, and typed access to them."""
