"""Pictures of a car on its track. Only `scene` can be imported without the `render` extra."""
