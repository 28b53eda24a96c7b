"""Bodies in neighbouring lanes that meet: who races whom, where boxes touch, and the wake."""
