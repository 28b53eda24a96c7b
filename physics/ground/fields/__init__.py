"""The height field as a kind of `Ground`: its cells, and how wheels and bodies meet them."""
